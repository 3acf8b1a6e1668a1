#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

/// A GPU's threads, on one thread of the CPU. A warp runs as far ahead of the others as barriers
/// allow, and a lane as far as its warp's instructions allow, so that a missing barrier shows.
namespace model {

constexpr unsigned lanes = 32;
constexpr unsigned most_threads = 1024;

struct Triple {
    unsigned x, y, z;
};

/// Of the thread that is running.
extern Triple thread_index, group_size, group_index;

/// Runs `body` as every thread of a grid. Each group finds NaNs in the first `shared_bytes` of
/// shared_memory, and may not touch the rest.
void launch(Triple grid, unsigned threads, size_t shared_bytes, const std::function<void()> &body);

void group_barrier();
void warp_barrier();

/// Waits for the whole warp, and returns what each lane gave. That lasts until the next call.
const unsigned char *const *exchange_bytes(const void *mine, size_t bytes);

template <class Value>
class Exchange {
public:
    explicit Exchange(const Value &mine) : values_(exchange_bytes(&mine, sizeof mine)) {}
    const Value &operator[](unsigned lane) const { return *reinterpret_cast<const Value *>(values_[lane]); }

private:
    const unsigned char *const *values_;
};

inline unsigned lane() { return thread_index.x % lanes; }

float from_half(uint32_t bits);
uint32_t to_half(double value); ///< to the nearest, and ties to even

/// Whether the sanitizer, which does not see the model's own accesses, would allow one.
bool is_addressable(const void *first, size_t bytes);

/// Ends the process unless the condition holds.
void require(bool condition, const char *what);

/// Whether the variable MODEL_FAULT names this fault, which the device then has.
bool has_fault(const char *name);

} // namespace model

constexpr size_t most_shared_bytes = size_t{227} * 1024;
alignas(128) extern float shared_memory[];
