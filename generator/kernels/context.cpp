#include "kernels/context.h"

#include "kernels/machine.h"
#include "support/overloaded.h"

namespace ingot {

TileCall activation_call(const std::string &prefix, const op::Activation &activation)
{
    if (activation.kind == op::Activation::Kind::ReLU && activation.slope == 0)
        return {prefix + "relu"};
    const ActivationRow &row = activations()[std::to_underlying(activation.kind)];
    std::vector<std::string> arguments = {float_literal(activation.slope), float_literal(activation.second)};
    arguments.resize(row.arguments.size());
    return {prefix + row.function, fmt::format("{}", fmt::join(arguments, ", "))};
}

std::string arithmetic_function(const std::string &prefix, op::Arithmetic::Kind kind, bool reversed)
{
    constexpr std::array names = {"add", "mul", "sub", "div", "min", "max"};
    const bool commutes = kind != op::Arithmetic::Kind::Sub && kind != op::Arithmetic::Kind::Div;
    return prefix + names[std::to_underlying(kind)] + (reversed && !commutes ? "_reversed" : "");
}

Chain Chain::after_bias(Int biases) const
{
    Chain chain = *this;
    chain.calls.insert(chain.calls.begin(), {"tile_bias", fmt::format("at, {}, 0", operands.size())});
    chain.operands.push_back({std::nullopt, biases});
    return chain;
}

TileSet Chain::tiles(const TileCall &fill, std::vector<Int> heights, Int channels, Int total_channels) const
{
    heights.erase(std::unique(heights.begin(), heights.end()), heights.end());
    TileSet set{calls, std::move(heights), std::min(channels, total_channels), total_channels};
    set.calls.insert(set.calls.begin(),
                     {fill.function, fill.arguments.empty() ? "at, work" : "at, work, " + fill.arguments});
    return set;
}

double KernelContext::weight_bytes_per_cycle() const
{
    constexpr Int most_growth = 4; // of transformed filters
    return most_growth * interface.params_bytes < target.caches.l3 ? machine::l3_bytes_per_cycle
                                                                   : machine::memory_bytes_per_cycle;
}

bool KernelContext::is_distant(TensorId id) const
{
    const Tensor &tensor = schedule.tensors[id];
    return !tensor.pipe && tensor.shape.elements() * float_bytes > target.caches.l2 / 4;
}

Int KernelContext::reserve_constants(Int floats)
{
    return std::exchange(program.constant_floats,
                         program.constant_floats + round_up(floats, cache_line_floats));
}

std::string KernelContext::transform(const Matrix &matrix)
{
    std::vector<Matrix> &known = program.transforms;
    const Int id = std::ranges::find(known, matrix) - known.begin();
    if (id == std::ssize(known))
        known.push_back(matrix);
    return fmt::format("(transform){{{}, {}, {}}}", id, matrix.front().size(), matrix.size());
}

void KernelContext::add_packing(NodeId node, std::string kernel, std::vector<Field> fields, Int bands,
                                Int scratch_floats)
{
    Launch launch{std::move(kernel), "", std::move(fields), {}, scratch_floats};
    launch.node = node;
    launch.grid.bands.fill(std::min<Int>(bands, 1024));
    program.packing.push_back(launch);
}

Int KernelContext::copy_param(NodeId id, std::string_view suffix)
{
    const Int floats = product(interface.field(graph[id], suffix).sizes);
    const Int offset = reserve_constants(floats);
    add_packing(id, "copy_params", {{"from", param(id, suffix)}, {"to", offset}, {"floats", floats}});
    return offset;
}

Chain KernelContext::chain(const std::vector<Fused> &layers, Int plane)
{
    Chain chain;
    for (const Fused &fused : layers) {
        const Node &node = graph[fused.node];
        const std::string next_operand = fmt::format("at, {}", chain.operands.size());
        const std::string constants = fmt::format("{}, {}", next_operand, plane);
        const Int image_rows = plane > 0 ? 1 : node.shape.pixels();
        match(
            node.operation,
            [&](const op::Activation &layer) { chain.calls.push_back(activation_call("tile_", layer)); },
            [&](const op::Arithmetic &layer) {
                const bool by_image = schedule.tensors[*fused.operand].shape != node.shape;
                chain.calls.push_back({arithmetic_function("tile_", layer.kind, fused.reversed),
                                       fmt::format("{}, {}, {}", next_operand, by_image ? image_rows : 0,
                                                   by_image ? plane : 0)});
                chain.operands.push_back({fused.operand});
                chain.by_image |= by_image;
            },
            [&](const op::PRelu &) {
                chain.calls.push_back({"tile_prelu", constants});
                chain.operands.push_back({std::nullopt, copy_param(fused.node, "Slopes")});
            },
            [&](const auto & /*BatchNorm or Scale*/) {
                const Int channels = node.shape.channels();
                const Int scales = reserve_constants(channels);
                const Int shifts = reserve_constants(channels);
                add_packing(fused.node, "affine",
                            {{"chain", affine_chain({fused.node})},
                             {"channels", channels},
                             {"scales", scales},
                             {"shifts", shifts}});
                chain.calls.push_back({"tile_affine", constants});
                chain.operands.insert(chain.operands.end(), {{std::nullopt, scales}, {std::nullopt, shifts}});
            });
    }
    return chain;
}

std::string KernelContext::affine_chain(const std::vector<NodeId> &layers) const
{
    if (layers.empty())
        return "{NULL, 0}";
    std::vector<std::string> items;
    for (const NodeId id : layers) {
        const auto *norm = std::get_if<op::BatchNorm>(&graph[id].operation);
        items.push_back(fmt::format("{{{}, {}, {}}}", param(id, "Scales"), param(id, "Shifts"),
                                    norm == nullptr
                                        ? "0, 0, 0"
                                        : fmt::format("{}, {}, {}", param(id, "Means"),
                                                      param(id, "Variances"), float_literal(norm->epsilon))));
    }
    return fmt::format("{{(const affine_params[]){{{}}}, {}}}", fmt::join(items, ", "), items.size());
}

/// Nine digits identify a float, and the exponent makes it a valid literal.
std::string float_literal(float value) { return fmt::format("{:.8e}f", value); }

std::string axis_initializer(const op::Window &window, Int inputs, Int outputs)
{
    return fmt::format("{{.in = {}, .out = {}, .size = {}, .stride = {}, .dilation = {}, .padding = {}}}",
                       inputs, outputs, window.size, window.stride, window.dilation, window.before);
}

} // namespace ingot
