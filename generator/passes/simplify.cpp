#include "passes/passes.h"

#include "passes/rewriter.h"

namespace ingot {
namespace {

/// Every so many rows and columns.
using Spacing = std::pair<Int, Int>;
constexpr Spacing every_pixel = {1, 1};

const op::Conv *as_pointwise_conv(const Node &node)
{
    const auto *conv = std::get_if<op::Conv>(&node.operation);
    return conv != nullptr && conv->y.size * conv->x.size == 1 && !conv->y.padded() && !conv->x.padded()
               ? conv
               : nullptr;
}

/// Whether a pixel of the result depends on that pixel of the inputs alone.
bool keeps_pixels(const Node &node)
{
    const auto *concat = std::get_if<op::Concat>(&node.operation);
    return node.is_elementwise() || (concat != nullptr && concat->axis == 0);
}

/// Which pixels each node must compute: all, unless every reader is, in the end, a 1x1 convolution of one
/// stride.
std::vector<Spacing> needed_pixels(const Graph &graph)
{
    std::vector<std::optional<Spacing>> asked(graph.nodes.size());
    std::vector<Spacing> needed(graph.nodes.size());
    for (NodeId id = graph.nodes.size(); id-- > 0;) {
        const Node &node = graph[id];
        needed[id] =
            !node.is_output && (keeps_pixels(node) || node.is<op::Conv>()) ? *asked[id] : every_pixel;
        Spacing wanted = keeps_pixels(node) ? needed[id] : every_pixel;
        if (const op::Conv *conv = as_pointwise_conv(node))
            wanted = {std::min(needed[id].first * conv->y.stride, graph.input_of(node).shape.height()),
                      std::min(needed[id].second * conv->x.stride, graph.input_of(node).shape.width())};
        for (const NodeId input : node.inputs) {
            const Spacing own = graph[input].shape.pixels() == 1 ? every_pixel : wanted;
            asked[input] = asked[input].value_or(own) == own ? own : every_pixel;
        }
    }
    return needed;
}

Graph skip_unread_pixels(Graph whole)
{
    const std::vector<Spacing> needed = needed_pixels(whole);
    std::map<NodeId, bool> thinned; // by new id
    NodeId old_id = 0;
    return rewrite_nodes(std::move(whole), [&](Graph &graph, Node node) {
        const auto [rows, columns] = needed[old_id++];
        const bool thin = Spacing{rows, columns} != every_pixel;
        if (thin)
            node.shape.sizes = {node.shape.channels(), ceil_div(node.shape.height(), rows),
                                ceil_div(node.shape.width(), columns)};
        if (auto *conv = std::get_if<op::Conv>(&node.operation)) {
            conv->y.stride = thinned[node.inputs[0]] ? 1 : conv->y.stride * rows;
            conv->x.stride = thinned[node.inputs[0]] ? 1 : conv->x.stride * columns;
        }
        for (NodeId &input : node.inputs)
            if (thin && keeps_pixels(node) && !thinned[input] && graph[input].shape.pixels() > 1)
                input =
                    append_part(graph, node, op::Pooling{true, false, {1, rows}, {1, columns}}, input,
                                {{graph[input].shape.channels(), node.shape.height(), node.shape.width()}});
        thinned[graph.nodes.size()] = thin;
        return append(graph, std::move(node));
    });
}

/// An average and a 1x1 convolution commute, and the convolution is cheaper on the smaller image.
void pool_before_convolving(Graph &graph)
{
    const std::vector<int> uses = graph.uses();
    for (Node &second : graph.nodes) {
        const auto *pool = std::get_if<op::Pooling>(&second.operation);
        if (pool == nullptr || pool->maximum ||
            (pool->count_padding && (pool->y.padded() || pool->x.padded())) || second.is_output)
            continue;
        Node &first = graph.nodes[second.inputs[0]];
        const op::Conv *conv = as_pointwise_conv(first);
        if (conv == nullptr || conv->y.stride * conv->x.stride > 1 || uses[second.inputs[0]] > 1 ||
            second.shape.pixels() >= first.shape.pixels())
            continue;
        std::swap(first, second);
        std::swap(first.inputs, second.inputs);
        second.shape = first.shape;
        first.shape.sizes[0] = graph.input_of(first).shape.channels();
    }
}

/// A Softmax between a Transpose that brings the last axis to the front, and one that undoes it, needs
/// neither.
Graph drop_softmax_transposes(Graph whole)
{
    const std::vector<int> uses = whole.uses();
    const auto is_private = [&](NodeId id) { return uses[id] == 1; };
    std::vector<bool> dropped(whole.nodes.size());
    for (Node &back : whole.nodes) {
        const auto *undo = std::get_if<op::Transpose>(&back.operation);
        if (undo == nullptr || undo->order.back() != 0 || !whole.input_of(back).is<op::Softmax>())
            continue;
        const NodeId middle = back.inputs[0], front = whole[middle].inputs[0];
        const auto *turn = std::get_if<op::Transpose>(&whole[front].operation);
        const op::Softmax softmax = std::get<op::Softmax>(whole[middle].operation);
        if (turn == nullptr || softmax.along_lines || !is_private(middle) || !is_private(front))
            continue;
        std::vector<Int> both;
        for (const Int axis : undo->order)
            both.push_back(turn->order[axis]);
        if (std::ranges::is_sorted(both)) {
            dropped[front] = dropped[middle] = true;
            back.operation = op::Softmax{softmax.log, true};
        }
    }
    NodeId old_id = 0;
    return rewrite_nodes(std::move(whole), [&](Graph &graph, Node node) {
        return dropped[old_id++] ? node.inputs[0] : append(graph, std::move(node));
    });
}

} // namespace

Graph simplify(Graph graph)
{
    pool_before_convolving(graph);
    return skip_unread_pixels(drop_softmax_transposes(std::move(graph)));
}

} // namespace ingot
