// PTX instructions, with the fragment layouts that the PTX ISA gives for mma.m16n8k16.

#include "cuda_runtime.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>
#include <vector>

namespace {

struct Fragments {
    uint32_t a[4], b[2];
};

struct Cell {
    unsigned row, column;
};

float half_of(const uint32_t *words, unsigned i) { return model::from_half(words[i / 2] >> i % 2 * 16); }
int byte_of(const uint32_t *words, unsigned i) { return static_cast<int>(words[i / 4] >> i % 4 * 8 & 255); }
int signed_byte_of(const uint32_t *words, unsigned i) { return (byte_of(words, i) ^ 128) - 128; }

// The manual's formulas, in which `group` is groupID and `t` is threadID_in_group.
Cell half_a(unsigned group, unsigned t, unsigned i)
{
    return {i < 2 || (4 <= i && i < 6) ? group : group + 8, t * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
}

Cell half_b(unsigned group, unsigned t, unsigned i) { return {t * 2 + (i & 1) + (i >= 2 ? 8 : 0), group}; }

Cell sum_cell(unsigned group, unsigned t, unsigned i) { return {i < 2 ? group : group + 8, t * 2 + (i & 1)}; }

using Set = std::vector<std::function<void()>>;

/// What a thread has started, and not yet waited for.
struct Pending {
    std::deque<Set> ended;
    Set open;
};

Pending &pending(model::Unit unit)
{
    static std::array<std::array<Pending, 2>, model::most_threads> all;
    return all[model::thread_index.x][static_cast<size_t>(unit)];
}

/// Returns its arrival, until which the destination holds NaNs. Without a source, zeros arrive.
std::function<void()> start_copy(uint32_t *to, const uint32_t *from, size_t words)
{
    const size_t bytes = words * sizeof *to;
    model::require((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes) % 16 == 0,
                   "a copy is misaligned");
    model::require(model::is_addressable(to, bytes) &&
                       (from == nullptr || model::is_addressable(from, bytes)),
                   "a copy is out of bounds");
    std::fill_n(to, words, UINT32_MAX);
    return [=] { from != nullptr ? std::copy_n(from, words, to) : std::fill_n(to, words, 0); };
}

} // namespace

void model::end_set(Unit unit) { pending(unit).ended.push_back(std::exchange(pending(unit).open, {})); }

void model::await_sets(Unit unit, size_t latest)
{
    for (std::deque<Set> &sets = pending(unit).ended; sets.size() > latest; sets.pop_front())
        for (const auto &effect : sets.front())
            effect();
}

void copy_later(uint32_t *to, const uint32_t *from, bool exist)
{
    pending(model::Unit::Copies).open.push_back(start_copy(to, exist ? from : nullptr, 4));
}

uint4 load_matrices(const uint32_t *from, int lane)
{
    return {from[lane], from[32 + lane], from[64 + lane], from[96 + lane]};
}

/// The first lane to go on assembles the matrices for all.
void mma_halves(float *c, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    constexpr unsigned depth = 16;
    static float whole_a[16][depth];
    static float whole_b[depth][8];
    static unsigned served = 0;
    const model::Exchange<Fragments> all({{a[0], a[1], a[2], a[3]}, {b0, b1}});
    if (served++ % model::lanes == 0)
        for (unsigned lane = 0; lane < model::lanes; lane++) {
            for (unsigned i = 0; i < depth / 2; i++) {
                const Cell cell = half_a(lane >> 2, lane % 4, i);
                whole_a[cell.row][cell.column] = half_of(all[lane].a, i);
            }
            for (unsigned i = 0; i < depth / 4; i++) {
                const Cell cell = half_b(lane >> 2, lane % 4, i);
                whole_b[cell.row][cell.column] = half_of(all[lane].b, i);
            }
        }
    for (unsigned i = 0; i < 4; i++) {
        const Cell cell = sum_cell(model::lane() >> 2, model::lane() % 4, i);
        for (unsigned k = 0; k < depth; k++)
            c[i] += whole_a[cell.row][k] * whole_b[k][cell.column];
    }
}

void wgmma_halves(float (*c)[4], const uint32_t *a, const uint32_t *b, int band_words)
{
    const unsigned first = model::thread_index.x / 128 * 128;
    model::require(first + 128 <= model::group_size.x, "a wgmma lacks some of its four warps");
    pending(model::Unit::Wgmmas).open.emplace_back([=, a = std::array{a[0], a[1], a[2], a[3]}] {
        for (ptrdiff_t band = 0; band < 8; band++)
            mma_halves(c[band], a.data(), b[band * band_words + model::lane()],
                       b[band * band_words + 32 + model::lane()]);
    });
}

uint32_t halves_from(float low, float high) { return model::to_half(low) | model::to_half(high) << 16; }
uint32_t halves_sub(uint32_t a, uint32_t b) { return halves_fma(b, halves_from(-1, -1), a); }

uint32_t halves_fma(uint32_t a, uint32_t b, uint32_t c)
{
    const auto one = [&](unsigned i) {
        return model::to_half(double{half_of(&a, i)} * half_of(&b, i) + half_of(&c, i));
    };
    return one(0) | one(1) << 16;
}

int dot_bytes(uint32_t codes, uint32_t inputs, int sum)
{
    for (unsigned i = 0; i < 4; i++)
        sum += byte_of(&codes, i) * signed_byte_of(&inputs, i);
    return sum;
}

int __float2int_rn(float x)
{
    return std::isnan(x)
               ? 0
               : static_cast<int>(std::fmin(std::fmax(std::nearbyint(double{x}), INT32_MIN), INT32_MAX));
}

float __shfl_xor_sync(unsigned mask, float x, int distance)
{
    model::require(mask == 0xffffffff, "a shuffle leaves out some lanes");
    return model::Exchange<float>(x)[model::lane() ^ distance];
}

uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector)
{
    const uint32_t words[] = {low, high};
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; i++)
        result |= static_cast<uint32_t>(byte_of(words, selector >> 4 * i & 7)) << 8 * i;
    return result;
}
