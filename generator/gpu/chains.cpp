// Which layers a GPU has, and the calls of templates/gpu/fused.h that compute the elementwise ones.

#include "gpu/steps.h"

namespace ingot::gpu {
namespace {

constexpr size_t most_tensors = 18; // MOST_TENSORS in runtime/gpu/bindings.h

/// A function of templates/math.h, if the kind has one.
std::optional<TileCall> activation_call(const op::Activation &layer)
{
    using enum op::Activation::Kind;
    static const std::map<op::Activation::Kind, std::string> functions = {
        {ReLU, "vf32_relu"},
        {SiLU, "vf32_silu"},
        {GELU, "vf32_gelu"},
    };
    if (layer.kind == ReLU && layer.slope != 0)
        return TileCall{"vf32_leaky_relu", float_literal(layer.slope)};
    const auto found = functions.find(layer.kind);
    return found == functions.end() ? std::nullopt : std::optional(TileCall{found->second});
}

/// Fusion may swap the operands, so these must commute.
std::optional<TileCall> arithmetic_call(const op::Arithmetic &layer)
{
    using enum op::Arithmetic::Kind;
    static const std::map<op::Arithmetic::Kind, std::string> functions = {
        {Add, "vf32_add"},
        {Mul, "vf32_mul"},
    };
    const auto found = functions.find(layer.kind);
    return found == functions.end() ? std::nullopt : std::optional(TileCall{found->second});
}

/// For a layer with no parameters.
std::optional<TileCall> plain_call(const Node &node)
{
    if (const auto *layer = std::get_if<op::Activation>(&node.operation))
        return activation_call(*layer);
    if (const auto *layer = std::get_if<op::Arithmetic>(&node.operation))
        return arithmetic_call(*layer);
    return std::nullopt;
}

TileSet chain(KernelContext &context, const std::vector<Fused> &layers, std::vector<View> &tensors)
{
    TileSet set;
    for (const Fused &fused : layers) {
        const Node &node = context.graph[fused.node];
        const auto copies = [&](const char *first, const char *second) {
            const Int offset = context.copy_param(fused.node, first);
            return fmt::format("b, at, {}, {}", offset, context.copy_param(fused.node, second));
        };
        if (const auto *norm = std::get_if<op::BatchNorm>(&node.operation))
            set.calls.push_back(
                {"fused_normalize", copies("Means", "Variances") + ", " + float_literal(norm->epsilon)});
        const std::optional<TileCall> call = plain_call(node);
        set.calls.push_back(call ? *call : TileCall{"fused_scale", copies("Scales", "Shifts")});
        if (fused.operand) {
            set.calls.back().arguments = fmt::format("operand(b, at, {})", tensors.size());
            tensors.push_back({fused.operand});
        }
    }
    return set;
}

} // namespace

void check_supported(const Graph &graph, const Node &node, const std::string &platform)
{
    if (node.is<op::Input, op::QuantizedLinear, op::FullyConnected, op::Hadamard, op::BatchNorm, op::Scale>())
        return;
    if (!node.is<op::Activation, op::Arithmetic>())
        fail_at(node.where,
                "{} is a {} layer, which the {} platform does not have; it has QuantizedLinear, "
                "FullyConnected, Hadamard and elementwise layers",
                node.name, node.statement, platform);
    if (!plain_call(node))
        fail_at(node.at("Kind"), "{} is a {} layer of a kind that the {} platform does not have", node.name,
                node.statement, platform);
    for (const NodeId input : node.inputs)
        if (graph[input].shape != node.shape)
            fail_at(node.where, "{} broadcasts {}, which the {} platform cannot do", node.name,
                    graph[input].name, platform);
}

void add_chains(KernelContext &context, const Step &step, Launch &launch)
{
    std::vector<View> tensors = {{step.result}, {step.sources.front()}};
    launch.fields.push_back({"before", chain(context, step.before, tensors)});
    launch.fields.push_back({"after", chain(context, step.after, tensors)});
    ensure(tensors.size() <= most_tensors, "plan_for_gpu: a step has too many operands");
    launch.fields.push_back({"tensors", tensors});
}

} // namespace ingot::gpu
