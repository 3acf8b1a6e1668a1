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
        return plan_remap(context, step);
    if (step.kind == Step::Kind::Round)
        return plan_round(context, step);
    return match(
        context.graph[step.node].operation,
        [&](const op::Conv &conv) { return plan_conv(context, step, conv); },
        [&](const op::FullyConnected &) { return plan_fully_connected(context, step); },
        [&](const op::QuantizedLinear &layer) { return plan_quantized(context, step, layer); },
        [&](const op::Hadamard &layer) { return plan_hadamard(context, step, layer); },
        [&](const op::Pooling &pool) { return plan_pool(context, step, pool); },
        [&](const op::Softmax &layer) { return plan_softmax(context, step, layer); },
        [&](const op::Resample &layer) { return plan_resample(context, step, layer); },
        [&](const auto &) { return plan_remap(context, step); });
}

/// Joined steps take the finest of their divisions. A band that is past a step's end is empty for it.
void share_grids(std::vector<Launch> &launches)
{
    for (size_t i = 1; i < launches.size(); i++)
        if (launches[i - 1].joined)
            launches[i].grid.bands = std::max(launches[i].grid.bands, launches[i - 1].grid.bands);
    for (size_t i = launches.size(); i-- > 1;)
        if (launches[i - 1].joined)
            launches[i - 1].grid = launches[i].grid;
}

Program choose_all(KernelContext context)
{
    for (const Step &step : context.schedule.steps) {
        const Int constants_before = context.program.constant_floats;
        Launch launch = choose_kernel(context, step);
        launch.node = step.node;
        launch.joined = step.joined;
        launch.weight_bytes = (context.program.constant_floats - constants_before) * float_bytes;
        context.program.inference.push_back(launch);
    }
    share_grids(context.program.inference);
    return context.program;
}

} // namespace

Program choose_kernels(const Graph &graph, const Interface &interface, const Schedule &schedule,
                       const Target &target)
{
    // Transformed weights are larger than the parameters. Raise their price until the Net is within its
    // budget, so that the layers which gain least for their bytes are the first to give them up.
    const Int budget = std::max(3 * interface.params_bytes, interface.params_bytes + 16'000'000) - 2 * mib;
    Program program = choose_all({graph, interface, schedule, target});
    for (int doubling = 0; doubling < 16 && program.constant_floats * float_bytes > budget; doubling++)
        program = choose_all({graph, interface, schedule, target, real(Int{1} << doubling) / 128});
    return program;
}

} // namespace ingot
