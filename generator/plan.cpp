#include "plan.h"

#include "gpu/gpu.h"
#include "passes/passes.h"
#include "support/text.h"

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

std::vector<Target> choose_targets(const Graph &graph, const std::string &platform)
{
    const std::string &list = platform.empty() ? graph.config.platform : platform;
    const std::string terminated = list + ',';
    const bool quantized = std::ranges::any_of(graph.nodes, &Node::is<op::QuantizedLinear>);
    std::vector<Target> chosen;
    const auto add = [&](const Target &target) {
        if (find_named(chosen, target.name) != nullptr)
            return;
        if (!chosen.empty() && (target.gpu || chosen.back().gpu))
            fail("a list of platforms may have only CPUs; compile {} by itself",
                 target.gpu ? target.name : chosen.back().name);
        // Within an architecture, a CPU that has one row of the table has all the later ones.
        for (const Target &earlier : chosen)
            if ((earlier.builds_if.empty() || earlier.builds_if == target.builds_if) &&
                find_named(targets(), earlier.name) > find_named(targets(), target.name))
                fail("{} would never run, because {} comes before it; list the best platform first",
                     target.name, earlier.name);
        chosen.push_back(target);
    };
    for (const std::string_view name : split(terminated, ',')) {
        if (name.empty())
            fail("the list of platforms {} has an empty entry", in_quotes(list));
        const Target target = choose_target(graph.config, std::string(name));
        if (quantized && name != "native" && !target.int8_upgrade.empty())
            add(choose_target(graph.config, target.int8_upgrade));
        add(target);
    }
    return chosen;
}

} // namespace

Plan make_plan(Graph parsed, const std::string &platform)
{
    const Graph graph = infer_shapes(std::move(parsed));
    const std::vector<Target> chosen = choose_targets(graph, platform);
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
    for (const Step &sibling : step.siblings) {
        names.push_back(graph[sibling.node].name);
        std::ranges::move(fused_names(graph, sibling), std::back_inserter(names));
    }
    return names;
}

std::string describe_step(const Plan &plan, size_t index)
{
    const Step &step = plan.schedule.steps[index];
    const Node &node = plan.graph[step.node];
    const std::vector<std::string> fused = fused_names(plan.graph, step);
    return fmt::format("{} ({}:{}): {}.{}", node.name, plan.graph.file, node.where.line,
                       plan.program.inference[index].summary,
                       fused.empty() ? "" : fmt::format(" Fused with {}.", fmt::join(fused, ", ")));
}

} // namespace ingot
