#include "kernels/quant_weights.h"

#include "kernels/records.h"
#include "support/text.h"

namespace ingot {
namespace {

constexpr Int header_floats = 16; // quant_header in templates/formats/repack.h
constexpr Int table_floats = 144; // code_table in templates/formats/block.h

/// The same weights in a layout that takes fewer instructions to multiply, and may take more memory. Most
/// formats have none, and come back unchanged. A much larger layout would slow one row on many cores.
const Format &loose_format(const Format &format)
{
    const auto loosen = [](const std::string &name, Blocking blocking) {
        Format loose = *find_named(formats(), name);
        loose.file += "_loose";
        loose.blocking = blocking;
        return loose;
    };
    static const std::vector<Format> table = [&] {
        Format nibbles = loosen("QuipHI", {.block = 32, .group = 32, .body = 4, .span = 32});
        nibbles.zero = 0; // its scaling has the zero, which is not whole
        nibbles.most = 15;
        nibbles.shifted = true;
        return std::vector{
            loosen("QuipD4", {.block = 64, .group = 64, .body = 5, .span = 64}),
            loosen("QuipE8P", {.block = 128, .group = 128, .head = 1, .body = 10, .span = 128}), nibbles};
    }();
    const Format *loose = find_named(table, format.name);
    return loose != nullptr ? *loose : format;
}

std::string upstream_initializer(const KernelContext &context, NodeId id, const BlockLayout &layout)
{
    const Node &node = context.graph[id];
    const op::QuantizedLinear layer = as_quantized(context.graph, id, context.target);
    std::vector<Int> offsets;
    for (const ParamField &field : fields_of(context.graph, id))
        if (field.suffix != "Biases")
            offsets.push_back(context.param(id, field.suffix));
    return fmt::format("{{{{{}}}, {}, {}, {}, {}, {}}}", fmt::join(offsets, ", "),
                       context.graph.input_of(node).shape.elements(), layer.channels, layer.group_size,
                       layout.padded_group, layer.zeros_v2 ? 0 : 1);
}

/// A `format` of templates/formats/block.h.
std::string format_initializer(const Format &format, const BlockLayout &layout, bool spelled)
{
    return fmt::format("{{{}_id, {}, {}, {}, {}, {}, {}, {}, {:d}, {}, {}, {:d}}}", format.file, layout.block,
                       layout.group, layout.words(), layout.head, format.bits, format.zero, format.most,
                       format.shifted, format.lift, format.tables > 1 && !spelled ? 8 : 1, spelled);
}

} // namespace

op::QuantizedLinear as_quantized(const Graph &graph, NodeId layer, const Target &target)
{
    static const Format floats = {"F32", "f32", Family::Gguf,      1, 1, 4, 0, 32, 0,
                                  1,     false, {32, 1, 0, 32, 32}};
    const Node &node = graph[layer];
    if (!node.is<op::QuantizedLinear>())
        return {node.shape.channels(), &floats, graph.input_of(node).shape.elements()};
    auto linear = std::get<op::QuantizedLinear>(node.operation);
    if (target.pair_sums) // its instructions run out before its bandwidth
        linear.format = &loose_format(*linear.format);
    return linear;
}

BlockLayout weight_blocks(const Graph &graph, NodeId layer, const Target &target)
{
    const op::QuantizedLinear linear = as_quantized(graph, layer, target);
    return block_layout(*linear.format, graph.input_of(graph[layer]).shape.elements(), linear.group_size);
}

QuantWeights &reserve_quant_header(KernelContext &context, NodeId layer)
{
    const auto [entry, added] = context.quant_weights.try_emplace(layer);
    if (added) {
        const Format &format = *as_quantized(context.graph, layer, context.target).format;
        const BlockLayout layout = weight_blocks(context.graph, layer, context.target);
        entry->second.header = context.reserve_constants(header_floats + format.tables * table_floats);
        if (record_kinds(context.graph, layer, context.target).front().ordered)
            entry->second.order = context.reserve_constants(layout.blocks * layout.block);
    }
    return entry->second;
}

const QuantWeights &pack_quant_weights(KernelContext &context, NodeId layer, Int panel_vectors)
{
    const Node &node = context.graph[layer];
    const op::QuantizedLinear linear = as_quantized(context.graph, layer, context.target);
    const Format &format = *linear.format;
    const BlockLayout layout = weight_blocks(context.graph, layer, context.target);
    const Int inputs = context.graph.input_of(node).shape.elements();
    const Int panel_channels = panel_vectors * context.target.lanes;

    QuantWeights &weights = reserve_quant_header(context, layer);
    weights.panels = ceil_div(linear.channels, panel_channels);
    weights.bytes = weights.panels * panel_channels * layout.blocks * layout.words() * float_bytes;
    const Format *usual = format.tables > 1 ? find_named(formats(), format.name) : &format;
    const bool spelled = usual != &format;
    weights.format = format_initializer(format, layout, spelled);
    if (spelled) {
        Format irregular = format;
        irregular.file = usual->file;
        weights.irregular_format = format_initializer(irregular, layout, false);
    }
    context.program.formats.insert({format.file, usual->file});
    weights.tables = format.tables;
    const Int biases = context.reserve_constants(weights.panels * panel_channels);
    const Int words = context.reserve_constants(weights.bytes / float_bytes);
    weights.initializer =
        fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}}}", weights.format, inputs, linear.channels,
                    layout.blocks, weights.header, weights.order, biases, words);

    const Field where{"weights", weights.initializer};
    const Field from{"from", upstream_initializer(context, layer, layout)};
    context.add_packing(layer, "quant_inspect",
                        {where,
                         from,
                         {"inspect", format.family == Family::Gguf ? "NULL" : format.file + "_inspect"},
                         {"name", fmt::format("\"{}\"", node.name)},
                         {"tables", format.tables},
                         {"biases", context.param(layer, "Biases")}},
                        1, ceil_div(inputs, linear.group_size));
    context.add_packing(layer, "quant_pack", {where, from, {"repack", format.file + "_repack"}},
                        weights.panels);
    return weights;
}

} // namespace ingot
