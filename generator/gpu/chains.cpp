// Which layers a GPU has, and the calls of templates/gpu/fused.h that compute the elementwise ones.

#include "gpu/steps.h"

namespace ingot::gpu {
namespace {

constexpr size_t most_tensors = 18; // MOST_TENSORS in runtime/gpu/bindings.h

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
        if (const auto *activation = std::get_if<op::Activation>(&node.operation)) {
            set.calls.push_back(activation_call("vf32_", *activation));
        } else if (const auto *arithmetic = std::get_if<op::Arithmetic>(&node.operation)) {
            set.calls.push_back({arithmetic_function("vf32_", arithmetic->kind, fused.reversed),
                                 fmt::format("operand(b, at, {})", tensors.size())});
            tensors.push_back({fused.operand});
        } else if (node.is<op::PRelu>()) {
            set.calls.push_back({"vf32_prelu", fmt::format("b.constants[{} + at.channel]",
                                                           context.copy_param(fused.node, "Slopes"))});
        } else {
            set.calls.push_back({"fused_scale", copies("Scales", "Shifts")});
        }
    }
    return set;
}

} // namespace

void add_chains(KernelContext &context, const Step &step, Launch &launch)
{
    std::vector<View> tensors = {{step.result}, {step.sources.front()}};
    launch.fields.push_back({"before", chain(context, step.before, tensors)});
    launch.fields.push_back({"after", chain(context, step.after, tensors)});
    ensure(tensors.size() <= most_tensors, "plan_for_gpu: a step has too many operands");
    launch.fields.push_back({"tensors", tensors});
}

} // namespace ingot::gpu
