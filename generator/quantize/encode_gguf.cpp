// Each encoder searches for the scales of least squared error, and judges them as they will be stored.

#include "quantize/encode.h"
#include "quantize/fit.h"
#include "support/bytes.h"
#include "support/text.h"

#include <array>
#include <cmath>

namespace ingot {
namespace {

using Block = std::span<uint8_t>;

void put_half(Block block, size_t at, float value)
{
    const uint16_t half = float_to_half(value);
    block[at] = half & 255;
    block[at + 1] = half >> 8;
}

/// The least binary16 that is at least `value`, which is not negative. Rounding a subnormal one down
/// could leave the largest weights far out of reach.
float half_above(float value)
{
    const uint16_t half = float_to_half(value);
    return half_to_float(half_to_float(half) < value ? half + 1 : half);
}

int multiple_of(float unit, float value) { return unit > 0 ? static_cast<int>(std::lrint(value / unit)) : 0; }
float times(float unit, int multiple) { return unit * static_cast<float>(multiple); }

/// Tries ggml's scale, and then others that put the extreme weight near each of `places`.
LevelGrid block_grid(Group group, float ggml_scale, int least, int most, std::initializer_list<float> places)
{
    BestGrid best(group);
    best.consider({as_half(ggml_scale), 0, least, most});
    BestGrid unrounded = best;
    const float extreme = extreme_of(group);
    for (const float place : places)
        unrounded.consider({refit_scale(group, {extreme / place, 0, least, most}), 0, least, most});
    best.consider({as_half(unrounded.grid.scale), 0, least, most});
    return best.grid;
}

double encode_q4_0(Group weights, Block block)
{
    const LevelGrid grid =
        block_grid(weights, extreme_of(weights) / -8, -8, 7, {-8.8F, -8.4F, -8, -7.6F, -7.2F, 7});
    std::array<int, 32> codes{};
    const double error = round_to_grid(weights, grid, codes);
    put_half(block, 0, grid.scale);
    for (size_t j = 0; j < 16; j++)
        block[2 + j] = (codes[j] + 8) | (codes[j + 16] + 8) << 4;
    return error;
}

/// -128 is left out, as ggml's quantizer leaves it out and some of its kernels may rely on that.
double encode_q8_0(Group weights, Block block)
{
    const LevelGrid grid =
        block_grid(weights, std::abs(extreme_of(weights)) / 127, -127, 127, {127, 126, 125, 124});
    std::array<int, 32> codes{};
    const double error = round_to_grid(weights, grid, codes);
    put_half(block, 0, grid.scale);
    for (size_t j = 0; j < 32; j++)
        block[2 + j] = codes[j] & 255;
    return error;
}

/// The best levels for a group of Q4_K, before the scale and base are themselves rounded.
LevelGrid free_grid(Group group)
{
    const auto [least, greatest] = range_of(group);
    BestGrid best(group);
    best.consider({(greatest - least) / 15, least, 0, 15});
    // How many steps the range may reach past the lowest and the highest level.
    for (const float below : {-0.3F, 0.1F, 0.5F})
        for (const float above : {-0.8F, -0.3F, 0.1F, 0.5F}) {
            const float scale = (greatest - least) / (15 + below + above);
            best.consider(refit_scale_and_base(group, {scale, std::min(least + below * scale, 0.0F), 0, 15}));
        }
    best.consider(refit_scale_and_base(group, best.grid));
    return best.grid;
}

double encode_q4_k(Group weights, Block block)
{
    std::array<LevelGrid, 8> grids;
    float d = 0, e = 0;
    for (size_t s = 0; s < 8; s++) {
        grids[s] = free_grid(weights.subspan(32 * s, 32));
        d = std::max(d, grids[s].scale);
        e = std::max(e, -grids[s].base);
    }
    put_half(block, 0, d = half_above(d / 63));
    put_half(block, 2, e = half_above(e / 63));
    double error = 0;
    for (size_t s = 0; s < 8; s++) {
        const Group group = weights.subspan(32 * s, 32);
        const int near_a = multiple_of(d, grids[s].scale), near_m = multiple_of(e, -grids[s].base);
        BestGrid best(group);
        int a = 0, m = 0;
        for (int i = std::max(near_a - 1, 0); i <= std::min(near_a + 1, 63); i++)
            for (int j = std::max(near_m - 1, 0); j <= std::min(near_m + 1, 63); j++)
                if (best.consider({times(d, i), -times(e, j), 0, 15}))
                    std::tie(a, m) = std::pair(i, j);
        if (s < 4) {
            block[4 + s] = a;
            block[8 + s] = m;
        } else {
            block[8 + s] = a % 16 | m % 16 << 4;
            block[s] |= a / 16 << 6;
            block[4 + s] |= m / 16 << 6;
        }
        std::array<int, 32> codes{};
        error += round_to_grid(group, best.grid, codes);
        for (size_t j = 0; j < 32; j++)
            block[16 + s / 2 * 32 + j] |= codes[j] << s % 2 * 4;
    }
    return error;
}

/// Tries the whole multipliers themselves, which are about as fine as a search over scales could be.
double encode_q6_k(Group weights, Block block)
{
    const float d = half_above(std::abs(extreme_of(weights)) / (32 * 124));
    put_half(block, 208, d);
    double error = 0;
    for (size_t s = 0; s < 16; s++) {
        const Group group = weights.subspan(16 * s, 16);
        const float extreme = extreme_of(group);
        const int sign = extreme > 0 ? -1 : 1, near = multiple_of(32 * d, std::abs(extreme));
        BestGrid best(group);
        for (int i = std::max(near - 3, 0); i <= std::min(near + 12, 127); i++)
            if (best.consider({times(d, sign * i), 0, -32, 31}))
                block[192 + s] = sign * i & 255;
        std::array<int, 16> codes{};
        error += round_to_grid(group, best.grid, codes);
        for (size_t j = 16 * s; j < 16 * s + 16; j++) {
            const int q = codes[j % 16] + 32;
            block[j / 128 * 64 + j % 64] |= q % 16 << j / 64 % 2 * 4;
            block[128 + j / 128 * 32 + j % 32] |= q / 16 << j / 32 % 4 * 2;
        }
    }
    return error;
}

struct Encoder {
    std::string_view name;
    /// Fills a block that begins as zeros. Returns the squared error.
    double (*encode)(Group weights, Block block);
};

constexpr std::array<Encoder, 4> encoders = {
    {{"Q4_0", encode_q4_0}, {"Q8_0", encode_q8_0}, {"Q4_K", encode_q4_k}, {"Q6_K", encode_q6_k}}};

} // namespace

std::vector<std::string> gguf_encoder_names() { return names_of(encoders); }

Encoded encode_gguf(const Format &format, const WeightMatrix &matrix, Progress &progress)
{
    const auto encode = find_named(encoders, format.name)->encode;
    const Int size = format.input_multiple, blocks = matrix.inputs / size;
    std::vector<uint8_t> bytes(matrix.outputs * blocks * format.unit_bytes);
    const double error = sum_over_rows(matrix, progress, [&](Int n) {
        double sum = 0;
        for (Int b = 0; b < blocks; b++)
            sum += encode(matrix.row(n).subspan(b * size, size),
                          Block(bytes).subspan((n * blocks + b) * format.unit_bytes, format.unit_bytes));
        return sum;
    });
    return {{{"Weights", to_bytes(bytes)}}, error};
}

} // namespace ingot
