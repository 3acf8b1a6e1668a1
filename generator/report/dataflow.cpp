#include "report/dataflow.h"

namespace ingot {
namespace {

/// A drawing could not show more, and a long chain of Concats would have an edge for each pair of layers.
constexpr size_t most_parts = 100;

/// A Concat has no step: whatever reads it depends on the writers of its parts. These two have one owner.
bool overlap(const Schedule &schedule, TensorId a, TensorId b)
{
    const Tensor &first = schedule.tensors[a];
    const Tensor &second = schedule.tensors[b];
    return first.first_channel < second.first_channel + second.channels() &&
           second.first_channel < first.first_channel + first.channels();
}

std::string fused_text(const Plan &plan, const Step &step)
{
    const std::vector<std::string> fused = fused_names(plan.graph, step);
    return fused.empty() ? "" : fmt::format("with {}", fmt::join(fused, ", "));
}

std::string place_text(const Plan &plan, TensorId id)
{
    const auto block = plan.arena.blocks.find(plan.schedule.owner(id));
    if (block == plan.arena.blocks.end())
        return plan.schedule.tensors[id].pipe       ? "pipe"
               : plan.schedule.tensors[id].constant ? "Net"
                                                    : "caller";
    return std::to_string((block->second.offset + plan.schedule.tensors[id].first_channel) * float_bytes);
}

} // namespace

Dataflow trace_dataflow(const Plan &plan)
{
    const Schedule &schedule = plan.schedule;
    Dataflow flow;
    std::map<TensorId, std::vector<Edge>> writes; // by the owner of their memory
    const auto add = [&](Vertex vertex, const std::vector<TensorId> &reads,
                         const std::vector<TensorId> &results) {
        const size_t index = flow.vertices.size();
        flow.vertices.push_back(std::move(vertex));
        std::set<std::pair<size_t, TensorId>> met;
        for (const TensorId id : reads) {
            const std::vector<Edge> &parts = writes[schedule.owner(id)];
            size_t found = 0;
            for (auto write = parts.rbegin(); write != parts.rend() && found < most_parts; ++write)
                if (overlap(schedule, id, write->tensor)) {
                    met.emplace(write->from, write->tensor);
                    found++;
                }
        }
        for (const auto &[from, tensor] : met)
            flow.edges.push_back({from, index, tensor});
        for (const TensorId id : results)
            writes[schedule.owner(id)].push_back({index, 0, id});
    };
    std::map<NodeId, std::vector<TensorId>> arguments;
    for (TensorId id = 0; id < schedule.tensors.size(); id++)
        if (const std::optional<NodeId> argument = schedule.tensors[id].argument)
            arguments[*argument].push_back(id);
    const auto add_arguments = [&](bool outputs) {
        for (const NodeId id : plan.interface.arguments) {
            const Node &node = plan.graph[id];
            if (outputs && node.is_output)
                add({node.name, "Output " + node.shape.text()}, arguments[id], {});
            else if (!outputs && !node.is_output)
                add({node.name, "Input " + node.shape.text()}, {}, arguments[id]);
        }
    };
    add_arguments(false);
    for (size_t i = 0; i < schedule.steps.size(); i++) {
        const Step &step = schedule.steps[i];
        add({plan.graph[step.node].name, plan.program.inference[i].summary, fused_text(plan, step), i},
            step.reads(), {step.result});
    }
    add_arguments(true);
    return flow;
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
                       bytes_text(plan.program.constant_floats * float_bytes),
                       bytes_text(plan.arena.floats * float_bytes),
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
