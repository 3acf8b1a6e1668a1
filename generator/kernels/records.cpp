#include "kernels/records.h"

#include "kernels/quant_weights.h"

#include <utility>

namespace ingot {
namespace {

constexpr Int float_digits = 3;

/// Whether two products of its codes can overflow 16 bits.
bool has_wide_codes(const Format &format) { return format.most > 128; }

/// The most images whose floats are faster as digits. Float products must first convert the weights, which
/// takes as long as multiplying several rows, and longer with fewer pipes for integers. Digits that are no
/// faster than floats win until their decoding, scaling and products weigh more than that.
Int most_digit_images(const Format &format, Int most_images, const Target &target, double int8_rate)
{
    const double rate = int8_rate / (has_wide_codes(format) ? target.wide_code_cost : 1);
    if (!format.has_codes() || rate < 1)
        return 0;
    if (rate > float_digits)
        return most_images;
    // In rows of float products, as measured on Zen 3 and Skylake.
    const double conversion = 9 / int8_rate, excess = float_digits / rate - 1 + 0.21;
    return std::min(most_images, static_cast<Int>(conversion / excess));
}

/// How to round inputs so that 16-bit sums hold them, or nothing if any will do. A step may reach twice
/// `of_largest`. So 32 bits just hold the 64 sums of GPTQ8's longest group, or the 16 of a span of IQ3_K_R4
/// times their factors of up to 31.
StepKind steps_for(const Format &format, bool factored)
{
    if (has_wide_codes(format)) // one instruction's sum saturates, and so cannot be centred
        return {.run = 4, .below = 0, .above = UINT8_MAX, .of_largest = 512};
    const Int group = format.blocking.group, above = format.most - format.zero;
    if (factored && !format.shifted && group / 2 * INT8_MAX * std::max(format.zero, above) > INT16_MAX)
        return {.run = group, .below = format.zero, .above = above, .of_largest = 64};
    return {};
}

/// The integers from which a layer's dot products start, and the floats that its biases multiply.
std::array<std::optional<SumTable>, 2> sum_tables(const Graph &graph, NodeId layer, const Target &target)
{
    const Format &format = *as_quantized(graph, layer, target).format;
    const Int group = weight_blocks(graph, layer, target).group;
    const auto table = [&](bool needed, bool shifted) {
        return needed ? std::optional<SumTable>({group, format.zero, shifted}) : std::nullopt;
    };
    return {table(!format.shifted, false), table(format.shifted, true)};
}

RecordLayout lay_out(const RecordKind &kind, const Graph &graph, const std::vector<NodeId> &layers,
                     const Target &target)
{
    RecordLayout layout{kind};
    if (kind.digits == 0) {
        layout.bytes = kind.block * (kind.bfloat16 ? 2 : float_bytes);
        return layout;
    }
    layout.bytes = kind.block + kind.block / kind.span * float_bytes;
    for (const NodeId layer : layers)
        for (const std::optional<SumTable> &table : sum_tables(graph, layer, target))
            if (table && layout.table_offsets.emplace(*table, layout.bytes).second)
                layout.bytes += kind.block / table->group * float_bytes;
    if (kind.steps.run > 0)
        layout.steps = std::exchange(layout.bytes, layout.bytes + kind.block / kind.steps.run * float_bytes);
    return layout;
}

} // namespace

std::vector<RecordKind> record_kinds(const Graph &graph, NodeId layer, const Target &target)
{
    const op::QuantizedLinear linear = as_quantized(graph, layer, target);
    const BlockLayout layout = weight_blocks(graph, layer, target);
    const Int images = graph.config.most_images();
    const auto digit_images = [&](double rate) {
        return linear.int8() ? 0 : most_digit_images(*linear.format, images, target, rate);
    };
    const Int few_images = digit_images(target.int8_rate);
    const Int older_few_images = digit_images(target.older_int8_rate.value_or(target.int8_rate));
    const bool gptq = linear.format->family == Family::Gptq;
    const bool wide = has_wide_codes(*linear.format);
    const bool grouped = layout.group < layout.span && layout.span < layout.block;
    const auto kind = [&](Int most_images, Int digits) {
        const bool pair_sums = digits > 0 && target.pair_sums;
        const bool factored = pair_sums && grouped && !wide;
        return RecordKind{.most_images = most_images,
                          .older_most_images = digits > 1 ? older_few_images : most_images,
                          .block = layout.block,
                          .span = layout.span,
                          .blocks = layout.blocks,
                          .digits = digits,
                          .ordered = gptq || few_images > 0, // digits must leave out idle inputs
                          .group_size = gptq ? linear.group_size : 0,
                          .bfloat16 = linear.activations == op::QuantizedLinear::Activations::BFloat16 &&
                                      target.bfloat16_dots,
                          .chained = grouped && !factored,
                          .factored = factored,
                          .merged = pair_sums && digits > 1 && !grouped && !wide,
                          .raised = pair_sums && digits == 1 && !grouped && !wide &&
                                    linear.format->family == Family::Gguf,
                          .steps = pair_sums ? steps_for(*linear.format, factored) : StepKind{}};
    };
    if (linear.int8())
        return {kind(images, 1)};
    std::vector<RecordKind> kinds;
    if (few_images > 0)
        kinds.push_back(kind(few_images, float_digits));
    if (older_few_images < images)
        kinds.push_back(kind(images, 0));
    return kinds;
}

std::vector<RecordLayout> record_layouts(const Graph &graph, const std::vector<NodeId> &layers,
                                         const Target &target)
{
    std::vector<RecordLayout> layouts;
    for (const RecordKind &kind : record_kinds(graph, layers.front(), target))
        layouts.push_back(lay_out(kind, graph, layers, target));
    return layouts;
}

std::string record_map(const Graph &graph, NodeId layer, const Target &target, const RecordLayout &records)
{
    const RecordKind &kind = records.kind;
    const Int last = records.row_bytes() - records.bytes;
    const auto offset = [&](const std::optional<SumTable> &table) {
        return table ? last + records.table_offsets.at(*table) : 0;
    };
    const auto [starts, sums] = sum_tables(graph, layer, target);
    return fmt::format(
        "(record_map){{.span = {}, .bytes = {}, .digits = {}, .scales = {}, .starts = {}, .sums = {}, "
        ".steps = {}, .raised = {:d}, .factored = {:d}}}",
        kind.span, records.row_bytes(), records.row_records(), last + kind.block, offset(starts),
        offset(sums), records.steps, kind.raised, kind.factored);
}

} // namespace ingot
