#include "passes/passes.h"

#include <algorithm>

namespace ingot {
namespace {

class LayoutChooser {
public:
    LayoutChooser(const Graph &graph, std::vector<Tensor> tensors)
        : graph_(graph), result_{std::move(tensors)}
    {
        for (NodeId id = 0; id < graph.nodes.size(); id++)
            if (graph[id].is<op::Input, op::Constant>()) {
                result_.tensors[id].layout = Layout::Planar;
                result_.tensors[id].constant = graph[id].is<op::Constant>();
                if (graph[id].is<op::Input>())
                    result_.tensors[id].argument = id;
            }
    }

    void add(Step step)
    {
        const Layout layout = layout_for(step);
        if (!reads_any_layout(step))
            for (TensorId &source : step.sources)
                source =
                    in_layout(source, graph_[step.node].is<op::QuantizedLinear>() ? Layout::Planar : layout);
        for (auto *chain : {&step.before, &step.after})
            for (Fused &fused : *chain)
                if (fused.operand)
                    fused.operand = in_layout(*fused.operand, layout);
        result_.tensors[step.result].layout = layout;
        result_.steps.push_back(step);
        if (graph_[step.result].is_output) {
            const TensorId planar = in_layout(step.result, Layout::Planar);
            result_.tensors[planar].argument = step.result;
        }
    }

    Schedule finish() { return std::move(result_); }

private:
    /// These read with any strides. FullyConnected absorbs the order when its weights are packed.
    bool reads_any_layout(const Step &step) const
    {
        const Node &node = graph_[step.node];
        const auto *concat = std::get_if<op::Concat>(&node.operation);
        return node.is<op::FullyConnected, op::Slice, op::Transpose, op::Expand>() ||
               (concat != nullptr && concat->axis > 0);
    }

    Layout layout_for(const Step &step) const
    {
        const Node &node = graph_[step.node];
        const Tensor &source = result_.tensors[step.sources[0]];
        const auto planar = [&](TensorId id) { return result_.tensors[id].layout == Layout::Planar; };
        const bool all_planar = std::ranges::all_of(step.reads(), planar);
        bool keep_planar = node.is<op::Slice, op::Expand, op::Concat>() && all_planar;
        if (step.kind == Step::Kind::Elementwise) {
            // Only a step that treats all channels alike can take an image as one row.
            keep_planar = all_planar && std::ranges::none_of(step.after, [&](const Fused &fused) {
                              return graph_[fused.node].is<op::BatchNorm, op::Scale, op::PRelu>() ||
                                     (fused.operand && result_.tensors[*fused.operand].shape != node.shape);
                          });
        } else if (const auto *transpose = std::get_if<op::Transpose>(&node.operation)) {
            // Where it can, the axis that is consecutive stays so.
            keep_planar = transpose->order[0] != (all_planar ? source.shape.rank() - 1 : 0);
        } else if (node.is<op::Reshape>()) {
            keep_planar = all_planar || source.shape.channels() != node.shape.channels();
        }
        return keep_planar ? Layout::Planar : Layout::ChannelsLast;
    }

    /// With one pixel the layouts are the same. Otherwise a tensor is converted once, when first needed.
    TensorId in_layout(TensorId id, Layout layout)
    {
        const Tensor tensor = result_.tensors[id];
        if (tensor.layout == layout || tensor.shape.pixels() == 1)
            return id;
        const auto [entry, added] = converted_.try_emplace(id, result_.tensors.size());
        if (added) {
            result_.tensors.push_back({tensor.name, tensor.shape, layout});
            result_.steps.push_back({Step::Kind::Transpose, id, {id}, entry->second});
        }
        return entry->second;
    }

    const Graph &graph_;
    Schedule result_;
    std::map<TensorId, TensorId> converted_;
};

} // namespace

Schedule choose_layouts(const Graph &graph, Schedule schedule)
{
    LayoutChooser chooser(graph, std::move(schedule.tensors));
    for (const Step &step : schedule.steps)
        chooser.add(step);
    return chooser.finish();
}

} // namespace ingot
