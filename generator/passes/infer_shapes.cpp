#include "passes/passes.h"

#include "graph/limits.h"
#include "support/arrays.h"

#include <bit>
#include <cmath>

namespace ingot {
namespace {

/// Computes the shape of one node from those of its inputs.
class ShapeRule {
public:
    ShapeRule(const Graph &graph, const Node &node) : graph_(graph), node_(node) {}

    Shape operator()(const op::Input &input) const { return input.shape; }

    Shape operator()(const op::Constant &constant) const { return constant.shape; }

    Shape operator()(const op::Conv &conv) const
    {
        check_groups(conv);
        return slide(conv.channels, conv.y, conv.x, "Filter");
    }

    Shape operator()(const op::ConvTranspose &layer) const
    {
        const op::Conv &conv = layer.conv;
        check_groups(conv);
        const Int height = conv.y.reach(image().height()), width = conv.x.reach(image().width());
        resampled(conv.channels, height, width);
        return resampled(conv.channels, height - conv.y.before - conv.y.after,
                         width - conv.x.before - conv.x.after);
    }

    Shape operator()(const op::Resize &resize) const
    {
        for (const auto &[axis, inputs] :
             {std::pair{resize.y, image().height()}, {resize.x, image().width()}})
            if (const double exact = axis.scale * real(inputs);
                axis.scale > 0 && (exact < 0.25 || std::abs(exact - real(axis.size)) > 1.01))
                fail_at(node_.where, "{} scales {} by {}, which does not give {}", node_.name, inputs,
                        axis.scale, axis.size);
        resampled(1, image().height(), image().width());
        return resampled(image().channels(), resize.y.size, resize.x.size);
    }

    Shape operator()(const op::Pad &pad) const
    {
        return resampled(image().channels(), pad.y.outputs(image().height()), pad.x.outputs(image().width()));
    }

    Shape operator()(const op::FullyConnected &layer) const { return {{layer.channels, 1, 1}}; }

    Shape operator()(op::QuantizedLinear &layer) const
    {
        const Format &format = *layer.format;
        const Int inputs = in().shape.elements();
        if (const std::optional<std::string> reason = misfit(format, inputs, layer.channels))
            fail_at(node_.at("Format"), "{} has {} inputs and {} outputs, but {}", node_.name, inputs,
                    layer.channels, *reason);
        if (layer.group_size == 0 || layer.group_size > inputs)
            layer.group_size = inputs;
        return {{layer.channels, 1, 1}};
    }

    Shape operator()(op::Hadamard &layer) const
    {
        Shape shape = in().shape;
        if (layer.channels == 0)
            layer.channels = shape.channels();
        const Int size = std::max(layer.channels, std::exchange(shape.sizes[0], layer.channels));
        if (size % layer.factor_size != 0 ||
            !std::has_single_bit(static_cast<uint64_t>(size / layer.factor_size)))
            fail_at(
                node_.at("FactorSize"),
                "{} has {} channels, which is not FactorSize times a power of two; FactorSize={} would do",
                node_.name, size, size >> std::countr_zero(static_cast<uint64_t>(size)));
        return shape;
    }

    Shape operator()(const op::Arithmetic &layer) const
    {
        if (!layer.broadcast && in(0).shape != in(1).shape)
            mismatch("the shapes must be the same, unless Broadcast=Yes");
        const std::optional<std::vector<Int>> sizes = broadcast(in(0).shape.sizes, in(1).shape.sizes);
        if (!sizes)
            mismatch("counted from the last axis, sizes must be the same or 1");
        return {*sizes};
    }

    Shape operator()(const op::Expand &layer) const
    {
        if (broadcast(in().shape.sizes, layer.shape.sizes) != layer.shape.sizes)
            fail_at(node_.at("Shape"), "{} is {}, which cannot be repeated to {}", in().name,
                    in().shape.text(), layer.shape.text());
        return layer.shape;
    }

    Shape operator()(const op::Concat &layer) const
    {
        Shape shape = in(0).shape;
        const Int first = size_on(layer.axis, 0), second = size_on(layer.axis, 1);
        shape.sizes[layer.axis] = second;
        if (shape != in(1).shape)
            mismatch(fmt::format("they may differ only on axis {}", layer.axis));
        shape.sizes[layer.axis] += first;
        return shape;
    }

    Shape operator()(const op::Slice &slice) const
    {
        const Int size = size_on(slice.axis, 0), last = slice.start + (slice.count - 1) * slice.step;
        if (slice.start >= size || last < 0 || last >= size)
            fail_at(node_.at("Count"), "{} takes indices {} to {}, but {} has {} on axis {}", node_.name,
                    slice.start, last, in().name, size, slice.axis);
        Shape shape = in().shape;
        shape.sizes[slice.axis] = slice.count;
        return shape;
    }

    Shape operator()(const op::Reshape &layer) const
    {
        if (layer.shape.elements() != in().shape.elements())
            fail_at(node_.at("Shape"), "{} is {}, which has not as many elements as {}", in().name,
                    in().shape.text(), layer.shape.text());
        return layer.shape;
    }

    Shape operator()(const op::Transpose &layer) const
    {
        const Int rank = in().shape.rank();
        if (!std::ranges::is_permutation(layer.order, count_up(rank)))
            fail_at(node_.at("Order"), "{} has {} axes, so Order must have each of 0 to {} once", in().name,
                    rank, rank - 1);
        return {permuted(in().shape.sizes, layer.order)};
    }

    Shape operator()(op::Pooling &pool) const
    {
        for (const auto &[window, key] : {std::pair{pool.y, "PaddingH"}, {pool.x, "PaddingW"}}) {
            if (pool.global && window.padded())
                fail_at(node_.at(key), "{} pools globally, so {} must be 0", node_.name, key);
            if (std::max(window.before, window.after) >= window.extent())
                fail_at(node_.at(key), "{} has padding of {}, which must be less than its window of {}",
                        node_.name, std::max(window.before, window.after), window.extent());
        }
        if (pool.y.dilation > image().height() || pool.x.dilation > image().width())
            fail_at(node_.where, "{} has taps so far apart that a window could miss its input", node_.name);
        if (pool.global) {
            pool.y = {image().height()};
            pool.x = {image().width()};
        }
        return slide(in().shape.channels(), pool.y, pool.x, "Padding");
    }

    template <class SameShape>
    Shape operator()(const SameShape & /*unused*/) const
    {
        return in().shape;
    }

    void check_size(const std::vector<Int> &sizes, Int images, const std::string &what) const
    {
        if (product({product(sizes), images}) > limits::elements)
            fail_at(node_.where, "{} is {}{}, which is more than the limit of 2^{} elements", what,
                    fmt::join(sizes, "x"), images > 1 ? fmt::format(" for each of {} images", images) : "",
                    limits::log2_elements);
    }

private:
    const Node &in(size_t index = 0) const { return graph_.input_of(node_, index); }

    const Shape &image() const
    {
        if (in().shape.rank() != 3)
            fail_at(node_.at("FromTensor"), "{} takes C x H x W, but {} is {}; Reshape it first",
                    node_.statement, in().name, in().shape.text());
        return in().shape;
    }

    Int size_on(Int axis, size_t input) const
    {
        if (axis >= in(input).shape.rank())
            fail_at(node_.at("Axis"), "{} is {}, so it has no axis {}", in(input).name,
                    in(input).shape.text(), axis);
        return in(input).shape.sizes[axis];
    }

    void check_groups(const op::Conv &conv) const
    {
        const Int channels = image().channels();
        if (channels % conv.groups != 0)
            fail_at(node_.at("Groups"),
                    "{} has {} groups, but its input {} has {} channels; Groups must divide {}", node_.name,
                    conv.groups, in().name, channels, channels);
        if (conv.channels % conv.groups != 0)
            fail_at(node_.at("Groups"),
                    "{} has {} groups, but {} output channels; Groups must divide ToChannels", node_.name,
                    conv.groups, conv.channels);
    }

    Shape resampled(Int channels, Int height, Int width) const
    {
        if (std::min(height, width) < 1 || std::max(height, width) > limits::resampled)
            fail_at(node_.where, "{} would have {} rows and {} columns, but {} takes from 1 to {}",
                    node_.name, height, width, node_.statement, limits::resampled);
        return {{channels, height, width}};
    }

    [[noreturn]] void mismatch(std::string_view rule) const
    {
        fail_at(node_.at("FromTensor2"), "{} reads {}, which is {}, and {}, which is {}; {}", node_.name,
                in(0).name, in(0).shape.text(), in(1).name, in(1).shape.text(), rule);
    }

    Shape slide(Int channels, const op::Window &y, const op::Window &x, const std::string &key) const
    {
        const Shape &shape = image();
        const Int height = shape.height() + y.before + y.after;
        const Int width = shape.width() + x.before + x.after;
        const auto too_large = [](const op::Window &w, Int size) {
            return w.extent() - (w.round_up ? w.stride - 1 : 0) > size;
        };
        if (too_large(y, height) || too_large(x, width))
            fail_at(node_.at(key + (too_large(y, height) ? "H" : "W")),
                    "the window of {} spans {}x{}, but its input {} is only {}x{} with padding", node_.name,
                    y.extent(), x.extent(), in().name, height, width);
        check_size({shape.channels(), height, width}, 1, "the padded input of " + node_.name);
        return {{channels, y.outputs(shape.height()), x.outputs(shape.width())}};
    }

    const Graph &graph_;
    const Node &node_;
};

} // namespace

Graph infer_shapes(Graph graph)
{
    for (NodeId id = 0; id < graph.nodes.size(); id++) {
        Node &node = graph.nodes[id];
        const ShapeRule rule(graph, node);
        node.shape = std::visit(rule, node.operation);
        rule.check_size(node.shape.sizes, graph.config.most_images(), node.name);
        for (const ParamField &field : fields_of(graph, id))
            rule.check_size(field.sizes, 1, node.name + field.suffix);
    }
    return graph;
}

} // namespace ingot
