#include "plan.h"

#include "gpu/gpu.h"
#include "passes/passes.h"

namespace ingot {
namespace {

Plan plan_for_target(Graph graph, Target target)
{
    Plan plan;
    plan.graph = target.gpu ? std::move(graph) : simplify(lower(std::move(graph)));
    plan.target = std::move(target);
    plan.interface = describe_interface(plan.graph);
    if (plan.target.gpu)
        return plan_for_gpu(std::move(plan));
    plan.schedule = fuse(plan.graph);
    plan.schedule = choose_layouts(plan.graph, std::move(plan.schedule), plan.target);
    plan.schedule = merge_siblings(plan.graph, std::move(plan.schedule), plan.target);
    plan.schedule = share_inputs(plan.graph, std::move(plan.schedule), plan.target);
    plan.schedule = place_tensors(plan.graph, std::move(plan.schedule), plan.target);
    plan.schedule = form_pipelines(plan.graph, std::move(plan.schedule), plan.target);
    plan.program = choose_kernels(plan.graph, plan.interface, plan.schedule, plan.target);
    plan.program.lead_steps =
        choose_lead(plan.schedule, plan.program, plan.target, plan.graph.config.most_images());
    plan.arena = plan_memory(plan.schedule, plan.program, plan.graph.config.most_images());
    return plan;
}

} // namespace

Plan make_plan(Graph parsed, const std::string &platform)
{
    const Graph graph = infer_shapes(std::move(parsed));
    const std::vector<Target> chosen =
        choose_targets(graph.config, platform.empty() ? graph.config.platform : platform,
                       std::ranges::any_of(graph.nodes, &Node::is<op::QuantizedLinear>));
    Plan plan = plan_for_target(graph, chosen.front());
    for (size_t i = 1; i < chosen.size(); i++)
        plan.fallbacks.push_back(plan_for_target(graph, chosen[i]));
    return plan;
}

std::vector<const Plan *> candidates(const Plan &plan)
{
    std::vector<const Plan *> all = {&plan};
    for (const Plan &fallback : plan.fallbacks)
        all.push_back(&fallback);
    return all;
}

std::vector<std::string> target_names(const Plan &plan)
{
    std::vector<std::string> names;
    for (const Plan *one : candidates(plan))
        names.push_back(one->target.name);
    return names;
}

Int scratch_bytes(const std::vector<Launch> &launches)
{
    constexpr Int cache_line_pair = 128;
    Int floats = 0;
    for (const Launch &launch : launches)
        floats = std::max(floats, launch.scratch_floats);
    // The hardware fetches several strides past the end of a walk. A gap keeps that out of the next thread's
    // memory.
    return round_up((floats + floats / 4) * float_bytes, cache_line_pair);
}

} // namespace ingot
