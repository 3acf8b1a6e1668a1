// PTX instructions, with the fragment layouts that the PTX ISA gives for mma.m16n8k16 and mma.m16n8k32.

#include "cuda_runtime.h"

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

Cell byte_a(unsigned group, unsigned t, unsigned i)
{
    return {i < 4 || (8 <= i && i < 12) ? group : group + 8, t * 4 + (i & 3) + (i >= 8 ? 16 : 0)};
}

Cell byte_b(unsigned group, unsigned t, unsigned i) { return {t * 4 + (i & 3) + (i >= 4 ? 16 : 0), group}; }
Cell sum_cell(unsigned group, unsigned t, unsigned i) { return {i < 2 ? group : group + 8, t * 2 + (i & 1)}; }

/// The first lane to go on assembles the matrices for all.
template <unsigned depth, auto a_cell, auto b_cell, auto a_value, auto b_value, class Number>
void mma(Number *c, const Fragments &mine)
{
    static Number a[16][depth];
    static Number b[depth][8];
    static unsigned served = 0;
    const model::Exchange<Fragments> all(mine);
    if (served++ % model::lanes == 0)
        for (unsigned lane = 0; lane < model::lanes; lane++) {
            for (unsigned i = 0; i < depth / 2; i++) {
                const Cell cell = a_cell(lane >> 2, lane % 4, i);
                a[cell.row][cell.column] = a_value(all[lane].a, i);
            }
            for (unsigned i = 0; i < depth / 4; i++) {
                const Cell cell = b_cell(lane >> 2, lane % 4, i);
                b[cell.row][cell.column] = b_value(all[lane].b, i);
            }
        }
    for (unsigned i = 0; i < 4; i++) {
        const Cell cell = sum_cell(model::lane() >> 2, model::lane() % 4, i);
        for (unsigned k = 0; k < depth; k++)
            c[i] += a[cell.row][k] * b[k][cell.column];
    }
}

} // namespace

void mma_halves(float *c, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    mma<16, half_a, half_b, half_of, half_of>(c, {{a[0], a[1], a[2], a[3]}, {b0, b1}});
}

void mma_bytes_16(int *c, const uint32_t *a, uint32_t b0)
{
    mma<16, byte_a, byte_b, byte_of, signed_byte_of>(c, {{a[0], a[1]}, {b0}});
}

void mma_bytes_32(int *c, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    mma<32, byte_a, byte_b, byte_of, signed_byte_of>(c, {{a[0], a[1], a[2], a[3]}, {b0, b1}});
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
