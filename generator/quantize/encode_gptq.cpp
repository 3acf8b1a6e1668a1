#include "quantize/encode.h"
#include "quantize/fit.h"
#include "support/bytes.h"

#include <cmath>

namespace ingot {
namespace {

/// Its codes are GPTQ's less the zero, so that the zero is `-least`. Upstream's grid, which spans all the
/// weights, is the first to be tried; the others clip some to make the steps finer.
LevelGrid gptq_grid(Group group, int most)
{
    const auto [least, greatest] = range_of(group);
    const float step = (greatest - least) / static_cast<float>(most);
    const int zero = step > 0 ? std::clamp(static_cast<int>(std::lrint(-least / step)), 0, most) : 0;
    BestGrid best(group);
    best.consider({as_half(step), 0, -zero, most - zero});
    for (const float clipped_steps : {0.0F, 0.5F, 1.0F, 2.0F}) {
        const float scale = (greatest - least) / (static_cast<float>(most) + clipped_steps);
        best.consider({as_half(refit_scale(group, {scale, 0, -zero, most - zero})), 0, -zero, most - zero});
    }
    return best.grid;
}

/// Sets item `index` of the long number whose words begin at word `first` and lie `stride` apart.
void put_item(std::vector<uint32_t> &words, Int first, Int stride, Int bits, Int index, uint32_t item)
{
    const Int word = first + index * bits / 32 * stride, shift = index * bits % 32;
    words[word] |= item << shift;
    if (shift + bits > 32)
        words[word + stride] |= item >> (32 - shift);
}

} // namespace

Encoded encode_gptq(const Format &format, const WeightMatrix &matrix, Int group_size, Progress &progress)
{
    const Int inputs = matrix.inputs, outputs = matrix.outputs, bits = format.bits;
    const Int groups = ceil_div(inputs, group_size), zero_words = outputs * bits / 32;
    std::vector<uint32_t> packed(inputs * bits / 32 * outputs), zeros(groups * zero_words);
    std::vector<uint16_t> scales(groups * outputs);
    const double error = sum_over_rows(matrix, progress, [&](Int n) {
        double sum = 0;
        std::vector<float> group;
        std::vector<int> codes(round_up(group_size, 4));
        for (Int g = 0; g < groups; g++) {
            const Int first = g * group_size, count = std::min(group_size, inputs - first);
            const Group weights = matrix.row(n).subspan(first, count);
            group.assign_range(weights);
            group.resize(round_up(count, 4)); // 0 is always a level, so padding changes nothing
            const LevelGrid grid = gptq_grid(group, static_cast<int>(format.most));
            sum += round_to_grid(group, grid, codes);
            scales[g * outputs + n] = float_to_half(grid.scale);
            put_item(zeros, g * zero_words, 1, bits, n, -grid.least);
            for (Int k = 0; k < count; k++)
                put_item(packed, n, outputs, bits, first + k, codes[k] - grid.least);
        }
        return sum;
    });
    return {{{"GroupIndex", to_bytes(plain_group_index(inputs, group_size))},
             {"Qweight", to_bytes(packed)},
             {"Qzeros", to_bytes(zeros)},
             {"Scales", to_bytes(scales)}},
            error};
}

} // namespace ingot
