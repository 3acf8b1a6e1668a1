#include "gpu/gpu.h"

#include "gpu/steps.h"
#include "passes/passes.h"

namespace ingot {
namespace gpu {
namespace {

/// The longest transform that takes place in shared memory.
constexpr Int longest_run = 4096;

/// Fails, naming the layer and the platform, unless a GPU can compute the node.
void check_supported(const Graph &graph, const Node &node, const std::string &platform)
{
    if (node.is<op::Input, op::QuantizedLinear, op::FullyConnected, op::Hadamard, op::BatchNorm, op::Scale,
                op::PRelu, op::Reshape>())
        return;
    if (!node.is<op::Activation, op::Arithmetic>())
        fail_at(node.where,
                "{} is a {} layer, which the {} platform does not have; it has QuantizedLinear, "
                "FullyConnected, Hadamard and elementwise layers",
                node.name, node.statement, platform);
    for (const NodeId input : node.inputs)
        if (graph[input].shape != node.shape)
            fail_at(node.where, "{} broadcasts {}, which the {} platform cannot do", node.name,
                    graph[input].name, platform);
}

/// A thread can find any element by itself, so every tensor keeps the caller's order, and no step
/// converts one. Scaling a result costs next to nothing, so nothing is folded into weights.
Schedule lay_out(const Graph &graph, Schedule schedule)
{
    for (TensorId id = 0; id < schedule.tensors.size(); id++) {
        Tensor &tensor = schedule.tensors[id];
        tensor.layout = Layout::Planar;
        tensor.stride = tensor.shape.elements();
        if (graph[id].is_output || graph[id].is<op::Input>())
            tensor.argument = id;
    }
    for (Step &step : schedule.steps)
        for (; !step.folded.empty(); step.folded.pop_back())
            step.after.insert(step.after.begin(), {step.folded.back()});
    return schedule;
}

PlannedStep plan_elementwise(const Shape &shape)
{
    const Dispatch dispatch{"fused", {"elementwise", "{after}"}, ceil_div(shape.elements(), plain_threads)};
    return {{"elementwise", fmt::format("elementwise on {}", shape.text())},
            {{shape.channels(), shape.channels(), shape.pixels()}, {dispatch}}};
}

PlannedStep plan_hadamard(KernelContext &context, const Step &step, const op::Hadamard &layer)
{
    const Shape &shape = context.source(step).shape;
    const Int size = layer.size(shape.channels());
    Sizes sizes{shape.channels(), layer.channels, shape.pixels()};
    sizes.factor = layer.factor_size > 1 ? context.copy_param(step.node, "Factor") : 0;
    sizes.factor_size = layer.factor_size;
    sizes.row_step = layer.row_step();
    sizes.column_step = layer.column_step();
    sizes.order = layer.order(shape.channels());
    sizes.run = std::min(sizes.order, longest_run);

    const Dispatch dispatch{"hadamard",
                            {"hadamard", "{before}, {after}"},
                            size / sizes.run * sizes.pixels,
                            std::clamp(sizes.run, lanes, plain_threads),
                            sizes.run};
    return {{"hadamard", fmt::format("Hadamard transform of {} x {}", layer.factor_size, sizes.order)},
            {sizes, {dispatch}}};
}

PlannedStep plan_step(KernelContext &context, const Step &step)
{
    if (step.kind == Step::Kind::Elementwise || context.graph[step.node].is<op::Reshape>())
        return plan_elementwise(context.result(step).shape);
    if (const auto *layer = std::get_if<op::Hadamard>(&context.graph[step.node].operation))
        return plan_hadamard(context, step, *layer);
    return plan_product(context, step);
}

void choose_dispatches(Plan &plan)
{
    KernelContext context{plan.graph, plan.interface, plan.schedule, plan.target};
    Program &program = context.program;
    for (const Step &step : context.schedule.steps) {
        const Int constants_before = program.constant_floats;
        auto [launch, work] = plan_step(context, step);
        add_chains(context, step, work);
        plan.gpu_work.push_back(work);
        launch.node = step.node;
        launch.weight_bytes = (program.constant_floats - constants_before) * float_bytes;
        program.inference.push_back(launch);
        if (context.graph[step.node].is<op::QuantizedLinear>())
            program.exports.push_back({.kernel = "decompress", .node = step.node});
    }
    plan.program = program;
}

} // namespace
} // namespace gpu

Plan plan_for_gpu(Plan plan)
{
    for (const Node &node : plan.graph.nodes)
        gpu::check_supported(plan.graph, node, plan.target.name);
    plan.schedule = gpu::lay_out(plan.graph, fuse(plan.graph));
    gpu::choose_dispatches(plan);
    plan.arena = plan_memory(plan.schedule, plan.program, plan.graph.config.most_images());
    return plan;
}

} // namespace ingot
