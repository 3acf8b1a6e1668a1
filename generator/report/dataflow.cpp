#include "report/dataflow.h"

#include "report/words.h"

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

} // namespace ingot
