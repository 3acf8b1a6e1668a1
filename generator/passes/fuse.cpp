#include "passes/passes.h"

namespace ingot {
namespace {

/// Longer chains gain nothing, and make tile functions slow to build.
constexpr size_t longest_chain = 8;

bool is_affine(const Node &node) { return node.is<op::BatchNorm, op::Scale>(); }

/// Steps are kept by the node that they write, and so run when the last of their layers would have.
class Fuser {
public:
    explicit Fuser(const Graph &graph) : graph_(graph), uses_(graph.uses()), writers_(graph.nodes.size()) {}

    Schedule run()
    {
        Schedule schedule;
        for (NodeId id = 0; id < graph_.nodes.size(); id++) {
            schedule.tensors.push_back({graph_[id].name, graph_[id].shape});
            if (graph_[id].is<op::Input, op::Constant>())
                continue;
            writers_[id] = graph_[id].is_elementwise() ? elementwise_step(id) : layer_step(id);
            writers_[id]->result = id;
        }
        for (const std::optional<Step> &step : writers_)
            if (step)
                schedule.steps.push_back(*step);
        return schedule;
    }

private:
    /// The step that writes a tensor, if its one reader is all that needs it.
    const Step *sole_writer(NodeId id) const
    {
        return uses_[id] == 1 && writers_[id] ? &*writers_[id] : nullptr;
    }

    Step take_writer(NodeId id) { return *std::exchange(writers_[id], std::nullopt); }

    bool can_extend(const Step *step) const
    {
        return step != nullptr && step->after.size() < longest_chain &&
               !graph_[step->node]
                    .is<op::Concat, op::Slice, op::Reshape, op::Transpose, op::Expand, op::Softmax>();
    }

    bool can_fold_into(const Step &step) const
    {
        return step.after.empty() && graph_[step.node].is<op::Conv, op::FullyConnected>();
    }

    Step elementwise_step(NodeId id)
    {
        const Node &node = graph_[id];
        std::vector<NodeId> inputs = node.inputs;
        // Of two inputs that have the result's shape, extend the later one, whose step then need not move.
        const auto merit = [&](NodeId input) {
            return std::tuple(graph_[input].shape == node.shape, can_extend(sole_writer(input)), input);
        };
        const bool reversed = inputs.size() == 2 && merit(inputs[1]) > merit(inputs[0]);
        if (reversed)
            std::swap(inputs[0], inputs[1]);

        Step step = can_extend(sole_writer(inputs[0])) ? take_writer(inputs[0])
                                                       : Step{Step::Kind::Elementwise, id, {inputs[0]}};
        if (is_affine(node) && can_fold_into(step))
            step.folded.push_back(id);
        else
            step.after.push_back(
                {id, inputs.size() == 2 ? std::optional(inputs[1]) : std::nullopt, reversed});
        return step;
    }

    Step layer_step(NodeId id)
    {
        const Node &node = graph_[id];
        Step step{Step::Kind::Layer, id, node.inputs};
        const Step *writer = sole_writer(node.inputs[0]);
        if (node.is<op::Conv, op::Hadamard>() && writer != nullptr &&
            writer->kind == Step::Kind::Elementwise) {
            const Step chain = take_writer(node.inputs[0]);
            step.sources = chain.sources;
            step.before = chain.after;
        }
        return step;
    }

    const Graph &graph_;
    std::vector<int> uses_;
    std::vector<std::optional<Step>> writers_;
};

} // namespace

Schedule fuse(const Graph &graph) { return Fuser(graph).run(); }

} // namespace ingot
