// The calls of templates/gpu/fused.h that compute elementwise layers.

#include "gpu/steps.h"

namespace ingot::gpu {
namespace {

constexpr size_t most_tensors = 18; // MOST_TENSORS in runtime/gpu/bindings.h

std::vector<TileCall> chain(KernelContext &context, const std::vector<Fused> &layers,
                            std::vector<TensorId> &tensors)
{
    std::vector<TileCall> calls;
    for (const Fused &fused : layers) {
        const Node &node = context.graph[fused.node];
        const auto copies = [&](const char *first, const char *second) {
            const Int offset = context.copy_param(fused.node, first);
            return fmt::format("b, at, {}, {}", offset, context.copy_param(fused.node, second));
        };
        if (const auto *norm = std::get_if<op::BatchNorm>(&node.operation))
            calls.push_back(
                {"fused_normalize", copies("Means", "Variances") + ", " + float_literal(norm->epsilon)});
        if (const auto *activation = std::get_if<op::Activation>(&node.operation)) {
            calls.push_back(activation_call("vf32_", *activation));
        } else if (const auto *arithmetic = std::get_if<op::Arithmetic>(&node.operation)) {
            calls.push_back({arithmetic_function("vf32_", arithmetic->kind, fused.reversed),
                             fmt::format("operand(b, at, {})", tensors.size())});
            tensors.push_back(fused.operand.value());
        } else if (node.is<op::PRelu>()) {
            calls.push_back({"vf32_prelu", fmt::format("b.constants[{} + at.channel]",
                                                       context.copy_param(fused.node, "Slopes"))});
        } else {
            calls.push_back({"fused_scale", copies("Scales", "Shifts")});
        }
    }
    return calls;
}

} // namespace

void add_chains(KernelContext &context, const Step &step, Work &work)
{
    work.tensors = {step.result, step.sources.front()};
    work.before = chain(context, step.before, work.tensors);
    work.after = chain(context, step.after, work.tensors);
    ensure(work.tensors.size() <= most_tensors, "plan_for_gpu: a step has too many operands");
}

} // namespace ingot::gpu
