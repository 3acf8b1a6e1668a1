#include "formats.h"

#include "graph/limits.h"

#include <fmt/format.h>

namespace ingot {

const std::vector<Format> &formats()
{
    using enum Family;
    // clang-format off
    static const std::vector<Format> table = {
    //                                 multiple of  upstream GGUF                             block group head body span
    //   name        file        family  K    N     bytes    type  bits zero most  shifted
        {"Q4_0",     "q4_0",     Gguf,   32,  1,    18,      2,    4,   8,   15,   false,    {64,   32,   1,   8,   32}},
        {"Q5_0",     "q4_0",     Gguf,   32,  1,    22,      6,    5,   16,  31,   false,    {64,   32,   1,   10,  32}},
        {"Q8_0",     "q8_0",     Gguf,   32,  1,    34,      8,    8,   128, 255,  false,    {64,   32,   1,   16,  32}},
        {"Q2_K",     "q2_k",     Gguf,   256, 1,    84,      10,   2,   0,   3,    true,     {256,  16,   5,   16,  128}},
        {"Q3_K",     "q3_k",     Gguf,   256, 1,    110,     11,   3,   4,   7,    false,    {256,  16,   5,   24,  128}},
        {"Q4_K",     "q4_k",     Gguf,   256, 1,    144,     12,   4,   0,   15,   true,     {256,  32,   5,   32,  128}},
        {"Q5_K",     "q4_k",     Gguf,   256, 1,    176,     13,   5,   0,   31,   true,     {256,  32,   5,   40,  128}},
        {"Q6_K",     "q6_k",     Gguf,   256, 1,    210,     14,   6,   32,  63,   false,    {256,  16,   5,   48,  128}},
        {"IQ3_K_R4", "iq3_k_r4", Gguf,   256, 4,    110,     338,  3,   63,  114,  false,    {256,  16,   5,   24,  128}, 1, 4},
        {"IQ4_NL",   "iq4_nl",   Gguf,   32,  1,    18,      20,   4,   128, 241,  false,    {64,   32,   1,   8,   32}},
        {"IQ4_XS",   "iq4_xs",   Gguf,   256, 1,    136,     23,   4,   128, 241,  false,    {256,  32,   3,   32,  128}},
        {"F16",      "f16",      Gguf,   1,   1,    2,       1,    16,  0,   1,    false,    {32,   1,    0,   16,  32}},
        {"BF16",     "bf16",     Gguf,   1,   1,    2,       30,   16,  0,   1,    false,    {32,   1,    0,   16,  32}},
        {"GPTQ2",    "gptq",     Gptq,   16,  16,   0,       -1,   2,   0,   3,    true,     {32,   16,   2,   2,   32}},
        {"GPTQ3",    "gptq",     Gptq,   32,  32,   0,       -1,   3,   0,   7,    true,     {32,   16,   2,   3,   32}},
        {"GPTQ4",    "gptq",     Gptq,   8,   8,    0,       -1,   4,   0,   15,   true,     {32,   16,   2,   4,   32}},
        {"GPTQ8",    "gptq",     Gptq,   4,   4,    0,       -1,   8,   0,   255,  true,     {32,   16,   2,   8,   32}},
        {"QuipD4",   "quip_d4",  Quip,   4,   1,    1,       -1,   2,   8,   15,   false,    {32,   32,   0,   2,   32}, 11},
        {"QuipE8P",  "quip_e8p", Quip,   8,   1,    2,       -1,   2,   15,  30,   false,    {64,   64,   0,   5,   64}, 4},
        {"QuipHI",   "quip_hi",  Quip,   8,   1,    4,       -1,   4,   15,  30,   false,    {32,   32,   0,   4,   32}},
    };
    // clang-format on
    return table;
}

std::optional<std::string> misfit(const Format &format, Int inputs, Int outputs)
{
    if (inputs % format.input_multiple != 0)
        return fmt::format("{} needs a multiple of {} inputs", format.name, format.input_multiple);
    if (outputs % format.output_multiple != 0)
        return fmt::format("{} needs a multiple of {} outputs", format.name, format.output_multiple);
    if (inputs > limits::integer)
        return fmt::format("{} needs fewer than 2^31 inputs", format.name);
    return std::nullopt;
}

BlockLayout block_layout(const Format &format, Int inputs, Int group_size)
{
    BlockLayout layout{format.blocking, 0, inputs};
    if (format.family != Family::Gguf) {
        const auto places = [&](Int group) {
            return inputs + (inputs - 1) / group_size * (round_up(group_size, group) - group_size);
        };
        // A group's scale costs as much as eight inputs. Long groups may add a little padding to each, and
        // more to the last.
        const auto cost = [&](Int group) { return ceil_div(places(group), group) * (group + 8); };
        for (Int group = layout.group; group <= 128; group *= 2)
            if (round_up(group_size, group) * 32 <= round_up(group_size, format.blocking.group) * 33 &&
                cost(group) <= cost(layout.group))
                layout.group = group;
        layout.block = layout.span = std::max(layout.block, layout.group);
        if (format.family == Family::Gptq)
            layout.head = layout.block / layout.group;
        layout.body *= layout.block / format.blocking.block;
        layout.padded_group = round_up(group_size, layout.group);
        inputs = places(layout.group);
    } else if (layout.block == 2 * layout.group && inputs % layout.block != 0 && inputs < 4 * layout.block) {
        // The scales of two groups fill a word. A short row loses less to half a word than to an empty group.
        layout.block = layout.group;
        layout.body /= 2;
    }
    layout.blocks = ceil_div(inputs, layout.block);
    layout.last_places = inputs - (layout.blocks - 1) * layout.block;
    return layout;
}

std::vector<int32_t> plain_group_index(Int inputs, Int group_size)
{
    std::vector<int32_t> groups(inputs);
    for (Int k = 0; k < inputs; k++)
        groups[k] = static_cast<int32_t>(k / group_size);
    return groups;
}

} // namespace ingot
