#include "plan.h"

#include "gpu/gpu.h"
#include "passes/passes.h"

namespace ingot {

Plan make_plan(Graph parsed, const std::string &platform)
{
    Plan plan;
    plan.graph = simplify(lower(infer_shapes(std::move(parsed))));
    plan.target = choose_target(plan.graph.config, platform);
    plan.interface = describe_interface(plan.graph);
    if (plan.target.gpu)
        return plan_for_gpu(std::move(plan));
    plan.schedule = fuse(plan.graph);
    plan.schedule = choose_layouts(plan.graph, std::move(plan.schedule));
    plan.schedule = share_inputs(plan.graph, std::move(plan.schedule), plan.target);
    plan.schedule = place_tensors(plan.graph, std::move(plan.schedule), plan.target);
    plan.program = choose_kernels(plan.graph, plan.interface, plan.schedule, plan.target);
    plan.arena = plan_memory(plan.schedule, plan.graph.config.most_images());
    return plan;
}

Int scratch_bytes(const std::vector<Launch> &launches)
{
    constexpr Int cache_line_pair = 128;
    Int floats = 0;
    for (const Launch &launch : launches)
        floats = std::max(floats, launch.scratch_floats);
    return round_up(floats * float_bytes, cache_line_pair);
}

std::vector<std::string> fused_names(const Graph &graph, const Step &step)
{
    std::vector<std::string> names;
    for (const Fused &fused : step.before)
        names.push_back(graph[fused.node].name);
    for (const NodeId id : step.folded)
        names.push_back(graph[id].name);
    for (const Fused &fused : step.after)
        if (fused.node != step.node)
            names.push_back(graph[fused.node].name);
    return names;
}

} // namespace ingot
