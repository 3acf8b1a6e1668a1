#include "passes/passes.h"

#include "graph/taps.h"
#include "passes/rewriter.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

/// Kernels read an operand of the result's shape, or with one value for each channel. Others are
/// expanded first. So are constants, which have no batch axis.
void expand_inputs(Graph &graph, Node &node)
{
    bool has_whole =
        std::ranges::any_of(node.inputs, [&](NodeId id) { return graph[id].shape == node.shape; });
    for (NodeId &input : node.inputs) {
        const Shape shape = graph[input].shape;
        const bool per_channel = shape.rank() == node.shape.rank() &&
                                 shape.channels() == node.shape.channels() && shape.pixels() == 1;
        if (node.is<op::Arithmetic>() && shape != node.shape && !(per_channel && has_whole)) {
            input = append_part(graph, node, op::Expand{node.shape}, input, node.shape);
            has_whole = true;
        } else if (graph[input].is<op::Constant>() && !node.is<op::Expand>()) {
            input = append_part(graph, node, op::Expand{shape}, input, shape);
        }
    }
}

/// Input i goes to place i * stride, with nothing between.
op::Taps spreading_taps(Int inputs, Int stride)
{
    op::Taps taps((inputs - 1) * stride + 1);
    for (Int i = 0; i < inputs; i++)
        taps[i * stride] = {{i}};
    return taps;
}

/// ConvTranspose is a stride-1 convolution with the filter turned round. With a stride, that has a set
/// of output channels for each phase, which are then interleaved. Groups and dilation do not split
/// so, and take a spread input instead. So does a stride beyond the filter, most of whose phases would be
/// empty.
void lower_conv_transpose(Graph &graph, Node &node, const op::ConvTranspose &layer)
{
    const op::Conv &given = layer.conv;
    const bool by_phase = given.groups * given.y.dilation * given.x.dilation == 1 &&
                          given.y.stride <= given.y.size && given.x.stride <= given.x.size;
    NodeId input = node.inputs[0];
    if (const Shape in = graph[input].shape; !by_phase && given.y.stride * given.x.stride > 1) {
        const op::Resample spread{spreading_taps(in.height(), given.y.stride),
                                  spreading_taps(in.width(), given.x.stride)};
        input = append_part(graph, node, spread, input,
                            {{in.channels(), std::ssize(spread.y), std::ssize(spread.x)}});
    }

    const Int phases_y = by_phase ? given.y.stride : 1, phases_x = by_phase ? given.x.stride : 1;
    op::Conv conv{given.channels * phases_y * phases_x,
                  {},
                  {},
                  given.groups,
                  {{given.y.size, given.x.size, phases_y, phases_x}}};
    op::Resample interleave;
    const auto axis = [&](const op::Window &window, Int phases, Int inputs, Int outputs, Int phase_channels,
                          op::Taps &taps) {
        op::Window turned{ceil_div(window.size, phases), 1, window.dilation};
        turned.before = turned.extent() - 1;
        turned.after = std::max<Int>(0, ceil_div(window.before + outputs, phases) - inputs);
        for (Int i = window.before; i < window.before + outputs; i++)
            taps.push_back({{i / phases, 1, i % phases * phase_channels}});
        return turned;
    };
    const Shape in = graph[input].shape;
    conv.y =
        axis(given.y, phases_y, in.height(), node.shape.height(), phases_x * given.channels, interleave.y);
    conv.x = axis(given.x, phases_x, in.width(), node.shape.width(), given.channels, interleave.x);
    node.inputs = {append_part(graph, node, conv, input,
                               {{conv.channels, conv.y.outputs(in.height()), conv.x.outputs(in.width())}})};
    node.operation = interleave;
}

/// A large window whose places overlap pools down and then along, which takes fewer taps.
void separate_pooling(Graph &graph, Node &node, const op::Pooling &pool)
{
    constexpr Int taps_for_a_pass = 8;
    if (pool.global ||
        pool.y.size * pool.x.size <= (pool.y.size + taps_for_a_pass) * pool.x.stride + pool.x.size)
        return;
    const Shape in = graph.input_of(node).shape;
    op::Pooling down = pool, along = pool;
    down.x = along.y = {};
    node.inputs = {
        append_part(graph, node, down, node.inputs[0], {{in.channels(), node.shape.height(), in.width()}})};
    node.operation = along;
}

NodeId lower_node(Graph &graph, Node node)
{
    expand_inputs(graph, node);
    const Shape in = node.inputs.empty() ? Shape{} : graph.input_of(node).shape;
    match(
        op::Operation(node.operation),
        [&](const op::ConvTranspose &layer) { lower_conv_transpose(graph, node, layer); },
        [&](const op::Pooling &pool) { separate_pooling(graph, node, pool); },
        [&](const op::Resize &resize) {
            node.operation = op::Resample{resize_taps(resize, resize.y, in.height()),
                                          resize_taps(resize, resize.x, in.width())};
        },
        [&](const op::Pad &pad) {
            node.operation = op::Resample{pad_taps(pad.mode, pad.y, in.height()),
                                          pad_taps(pad.mode, pad.x, in.width()), pad.value};
        },
        [&](const op::Constant &constant) {
            if (node.is_output) {
                node.inputs = {append_part(graph, node, constant, 0, node.shape)};
                graph.nodes.back().inputs.clear();
                node.operation = op::Expand{node.shape};
            }
        },
        [](const auto &) {});
    return append(graph, std::move(node));
}

} // namespace

Graph lower(Graph graph) { return rewrite_nodes(std::move(graph), lower_node); }

} // namespace ingot
