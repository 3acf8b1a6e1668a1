#include "kernels/records.h"

#include "kernels/quant_weights.h"

namespace ingot {
namespace {

constexpr Int float_digits = 3;

const op::QuantizedLinear &operation(const Graph &graph, NodeId layer)
{
    return std::get<op::QuantizedLinear>(graph[layer].operation);
}

/// Float activations go through integer dot products as digits where that is faster. For one or two
/// rows it is wherever those are not emulated, because the weights then need no conversion.
Int choose_digits(const op::QuantizedLinear &layer, Int most_images, const Target &target)
{
    if (layer.int8())
        return 1;
    const double rate = target.int8_rate / (layer.format->most > 128 ? target.wide_code_cost : 1);
    const bool faster = rate >= float_digits || (most_images <= 2 && rate >= 1);
    return layer.format->has_codes() && faster ? float_digits : 0;
}

} // namespace

RecordKind record_kind(const Graph &graph, NodeId layer, const Target &target)
{
    const op::QuantizedLinear &linear = operation(graph, layer);
    const BlockLayout layout = weight_blocks(graph, layer);
    const bool ordered = linear.format->family == Family::Gptq;
    return {layout.block,
            layout.span,
            layout.blocks,
            choose_digits(linear, graph.config.most_images(), target),
            ordered,
            ordered ? linear.group_size : 0,
            linear.activations == op::QuantizedLinear::Activations::BFloat16 && target.bfloat16_dots,
            layout.group < layout.span && layout.span < layout.block};
}

SumTable sum_table(const Graph &graph, NodeId layer)
{
    const Format &format = *operation(graph, layer).format;
    return {weight_blocks(graph, layer).group, format.zero, format.shifted};
}

RecordLayout record_layout(const Graph &graph, const std::vector<NodeId> &layers, const Target &target)
{
    RecordLayout layout{record_kind(graph, layers.front(), target)};
    const Int block = layout.kind.block;
    if (layout.kind.digits == 0) {
        layout.bytes = block * (layout.kind.bfloat16 ? 2 : float_bytes);
        return layout;
    }
    layout.bytes = block + block / layout.kind.span * float_bytes;
    for (const NodeId layer : layers)
        if (const SumTable table = sum_table(graph, layer);
            layout.table_offsets.emplace(table, layout.bytes).second)
            layout.bytes += block / table.group * float_bytes;
    return layout;
}

} // namespace ingot
