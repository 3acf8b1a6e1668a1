#include "threads.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

extern "C" void __asan_poison_memory_region(const volatile void *, size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void *, size_t);
extern "C" void *__asan_region_is_poisoned(const void *, size_t);

alignas(128) float shared_memory[most_shared_bytes / sizeof(float)];

namespace model {

Triple thread_index, group_size, group_index;

namespace {

constexpr size_t stack_bytes = size_t{64} * 1024;
constexpr size_t most_exchanged = 64;

enum class State { Ready, AtWarpBarrier, AtGroupBarrier, Done };

struct Fiber {
    void *place[5];
    bool started;
    State state;
    unsigned exchanges;
};

Fiber fibers[most_threads];
void *scheduler[5];
const std::function<void()> *current_body;
alignas(16) unsigned char stacks[most_threads][stack_bytes];

/// Exchanges alternate between two, so that a lane which runs ahead overwrites nothing in use.
alignas(16) unsigned char mailboxes[2][most_threads][most_exchanged];
const unsigned char *addresses[2][most_threads];

/// The builtins switch stacks without the system call that swapcontext() makes.
[[gnu::noinline]] void jump(void **to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] void pause(State state)
{
    Fiber &self = fibers[thread_index.x];
    self.state = state;
    if (__builtin_setjmp(self.place) == 0)
        jump(scheduler);
}

void fiber_main()
{
    for (;;) {
        (*current_body)();
        pause(State::Done);
    }
}

[[gnu::noinline]] void start(unsigned thread)
{
    static ucontext_t context;
    fibers[thread].started = true;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[thread];
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

[[gnu::noinline]] void resume(unsigned thread)
{
    thread_index.x = thread;
    if (__builtin_setjmp(scheduler) != 0)
        return;
    if (fibers[thread].started)
        jump(fibers[thread].place);
    start(thread);
}

/// Returns the state that the whole warp has reached.
State run_warp(unsigned first, bool backwards)
{
    for (;;) {
        for (unsigned i = 0; i < lanes; i++)
            resume(first + (backwards ? lanes - 1 - i : i));
        const State state = fibers[first].state;
        for (unsigned i = 1; i < lanes; i++)
            require(fibers[first + i].state == state, "some lanes of a warp wait where others do not");
        if (state != State::AtWarpBarrier)
            return state;
    }
}

void run_group(unsigned threads, bool backwards)
{
    for (unsigned i = 0; i < threads; i++)
        fibers[i].exchanges = 0;
    for (unsigned done = 0; done == 0;) {
        for (unsigned first = 0; first < threads; first += lanes)
            done +=
                run_warp(backwards ? threads - lanes - first : first, backwards) == State::Done ? lanes : 0;
        require(done == 0 || done == threads, "some warps wait at a barrier that others never reach");
    }
}

} // namespace

void launch(Triple grid, unsigned threads, size_t shared_bytes, const std::function<void()> &body)
{
    static bool backwards = false;
    require(threads > 0 && threads <= most_threads && threads % lanes == 0, "a group is not whole warps");
    require(grid.x > 0 && grid.y > 0 && grid.z > 0 && grid.y < 65536 && grid.z < 65536,
            "a grid is out of range");
    require(shared_bytes <= most_shared_bytes, "too much shared memory");
    current_body = &body;
    group_size = {threads, 1, 1};
    __asan_poison_memory_region(shared_memory, most_shared_bytes);
    __asan_unpoison_memory_region(shared_memory, shared_bytes);
    for (group_index.z = 0; group_index.z < grid.z; group_index.z++)
        for (group_index.y = 0; group_index.y < grid.y; group_index.y++)
            for (group_index.x = 0; group_index.x < grid.x; group_index.x++) {
                std::memset(shared_memory, 0xff, shared_bytes);
                backwards = !backwards;
                run_group(threads, backwards);
            }
    current_body = nullptr;
}

void group_barrier() { pause(State::AtGroupBarrier); }
void warp_barrier() { pause(State::AtWarpBarrier); }

const unsigned char *const *exchange_bytes(const void *mine, size_t bytes)
{
    const unsigned thread = thread_index.x;
    const unsigned turn = fibers[thread].exchanges++ % 2;
    require(bytes <= most_exchanged, "too much to exchange");
    std::copy_n(static_cast<const unsigned char *>(mine), bytes, mailboxes[turn][thread]);
    addresses[turn][thread] = mailboxes[turn][thread];
    warp_barrier();
    return &addresses[turn][thread - thread % lanes];
}

float from_half(uint32_t bits) { return std::bit_cast<_Float16>(static_cast<uint16_t>(bits)); }
uint32_t to_half(double value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

bool is_addressable(const void *first, size_t bytes)
{
    return __asan_region_is_poisoned(first, bytes) == nullptr;
}

void require(bool condition, const char *what)
{
    if (!condition) {
        std::fprintf(stderr, "model: %s\n", what);
        std::_Exit(1);
    }
}

bool has_fault(const char *name)
{
    const char *fault = std::getenv("MODEL_FAULT");
    return fault != nullptr && std::strcmp(fault, name) == 0;
}

} // namespace model
