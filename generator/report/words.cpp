#include "report/words.h"

namespace ingot {
namespace {

std::string place_text(const Plan &plan, TensorId id)
{
    const Tensor &tensor = plan.schedule.tensors[id];
    if (const auto block = plan.arena.blocks.find(plan.schedule.owner(id)); block != plan.arena.blocks.end())
        return std::to_string((block->second.offset + tensor.first_channel) * float_bytes);
    return tensor.pipe ? "pipe" : tensor.per_thread ? "scratch" : tensor.constant ? "Net" : "caller";
}

} // namespace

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

std::string fused_text(const Plan &plan, const Step &step)
{
    const std::vector<std::string> fused = fused_names(plan.graph, step);
    return fused.empty() ? "" : fmt::format("with {}", fmt::join(fused, ", "));
}

std::vector<std::vector<std::string>> step_table(const Plan &plan)
{
    std::vector<std::vector<std::string>> rows = {
        {"step", "layer", "result", "arena offset", "weights", "MFLOP", "algorithm and tile"}};
    for (size_t i = 0; i < plan.schedule.steps.size(); i++) {
        const Step &step = plan.schedule.steps[i];
        const Launch &launch = plan.program.inference[i];
        const std::string fused = fused_text(plan, step);
        rows.push_back({std::to_string(i), plan.graph[step.node].name,
                        plan.schedule.tensors[step.result].shape.text(), place_text(plan, step.result),
                        launch.weight_bytes > 0 ? bytes_text(launch.weight_bytes) : "-",
                        launch.flops > 0 ? fmt::format("{:.2f}", launch.flops / 1e6) : "-",
                        launch.summary + (fused.empty() ? "" : "; " + fused)});
    }
    return rows;
}

std::string memory_summary(const Plan &plan)
{
    return fmt::format("{}: Net {}, arena {}, scratch {} a thread", plan.target.name,
                       bytes_text(plan.program.constant_bytes()), bytes_text(plan.arena.bytes()),
                       bytes_text(scratch_bytes(plan.program.inference)));
}

std::string bytes_text(Int bytes)
{
    for (const auto &[unit, name] : {std::pair{kib * mib, "GiB"}, {mib, "MiB"}, {kib, "KiB"}})
        if (const double count = real(bytes) / real(unit); count >= 1)
            return fmt::format("{:.{}f} {}", count, count < 10 ? 2 : count < 100 ? 1 : 0, name);
    return fmt::format("{} B", bytes);
}

} // namespace ingot
