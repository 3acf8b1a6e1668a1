#include "passes/passes.h"

#include "kernels/kernels.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

Launch choose_kernel(KernelContext &context, const Step &step)
{
    if (step.kind == Step::Kind::Elementwise)
        return plan_elementwise(context, step);
    if (step.kind == Step::Kind::Transpose)
        return plan_transpose(context, step);
    return match(
        context.graph[step.node].operation,
        [&](const op::Conv &conv) { return plan_conv(context, step, conv); },
        [&](const op::FullyConnected &) { return plan_fully_connected(context, step); },
        [&](const op::Pooling &pool) { return plan_pool(context, step, pool); },
        [&](const op::Softmax &) { return plan_softmax(context, step); },
        [](const auto &) -> Launch { throw std::logic_error("choose_kernels: a layer has no kernel"); });
}

} // namespace

Program choose_kernels(const Graph &graph, const Interface &interface, const Schedule &schedule,
                       const Target &target)
{
    KernelContext context{graph, interface, schedule, target};
    for (const Step &step : schedule.steps) {
        const Int constants_before = context.program.constant_floats;
        Launch launch = choose_kernel(context, step);
        launch.node = step.node;
        launch.weight_bytes = (context.program.constant_floats - constants_before) * float_bytes;
        context.program.inference.push_back(launch);
    }
    return context.program;
}

} // namespace ingot
