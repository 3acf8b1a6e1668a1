#include "passes/passes.h"

#include "graph/limits.h"

#include <bit>

namespace ingot {
namespace {

/// Computes the shape of one node from those of its inputs.
class ShapeRule {
public:
    ShapeRule(const Graph &graph, const Node &node) : graph_(graph), node_(node) {}

    Shape operator()(const op::Input &input) const { return input.shape; }

    Shape operator()(const op::Conv &conv) const
    {
        const Int channels = in().shape.channels();
        if (channels % conv.groups != 0)
            fail_at(node_.at("Groups"),
                    "{} has {} groups, but its input {} has {} channels; Groups must divide {}", node_.name,
                    conv.groups, in().name, channels, channels);
        if (conv.channels % conv.groups != 0)
            fail_at(node_.at("Groups"),
                    "{} has {} groups, but {} output channels; Groups must divide ToChannels", node_.name,
                    conv.groups, conv.channels);
        return slide(conv.channels, conv.y, conv.x, "Filter");
    }

    Shape operator()(const op::FullyConnected &layer) const { return {{layer.channels, 1, 1}}; }

    Shape operator()(op::QuantizedLinear &layer) const
    {
        const Format &format = *layer.format;
        const Int inputs = in().shape.elements();
        if (inputs % format.input_multiple != 0 || inputs > limits::integer)
            fail_at(node_.at("Format"),
                    "{} reads {} inputs from {}, but {} needs a multiple of {} below 2^31", node_.name,
                    inputs, in().name, format.name, format.input_multiple);
        if (layer.channels % format.output_multiple != 0)
            fail_at(node_.at("ToChannels"), "{} has {} outputs, but {} needs a multiple of {}", node_.name,
                    layer.channels, format.name, format.output_multiple);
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

    Shape operator()(const op::Arithmetic & /*unused*/) const
    {
        if (in(0).shape != in(1).shape)
            mismatch("the shapes must be the same");
        return in().shape;
    }

    Shape operator()(const op::Concat & /*unused*/) const
    {
        Shape shape = in(0).shape;
        shape.sizes[0] = in(1).shape.channels();
        if (shape != in(1).shape)
            mismatch("heights and widths must be the same");
        shape.sizes[0] += in(0).shape.channels();
        return shape;
    }

    Shape operator()(op::Pooling &pool) const
    {
        for (const auto &[window, key] : {std::pair{pool.y, "PaddingH"}, {pool.x, "PaddingW"}}) {
            if (pool.global && window.padded())
                fail_at(node_.at(key), "{} pools globally, so {} must be 0", node_.name, key);
            if (window.before >= window.size)
                fail_at(node_.at(key), "{} has {}={}, which must be less than its window of {}", node_.name,
                        key, window.before, window.size);
        }
        if (pool.global) {
            pool.y = {in().shape.height()};
            pool.x = {in().shape.width()};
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

    [[noreturn]] void mismatch(std::string_view rule) const
    {
        fail_at(node_.at("FromTensor2"), "{} reads {}, which is {}, and {}, which is {}; {}", node_.name,
                in(0).name, in(0).shape.text(), in(1).name, in(1).shape.text(), rule);
    }

    Shape slide(Int channels, const op::Window &y, const op::Window &x, const std::string &key) const
    {
        const Shape &shape = in().shape;
        const Int height = shape.height() + y.before + y.after;
        const Int width = shape.width() + x.before + x.after;
        if (y.extent() > height || x.extent() > width)
            fail_at(node_.at(key + (y.extent() > height ? "H" : "W")),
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
