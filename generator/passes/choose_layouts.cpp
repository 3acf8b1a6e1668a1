#include "passes/passes.h"

#include "kernels/kernels.h"

#include <algorithm>

namespace ingot {
namespace {

class LayoutChooser {
public:
    LayoutChooser(const Graph &graph, std::vector<Tensor> tensors, const Target &target)
        : graph_(graph), target_(target), result_{std::move(tensors)}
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
        step.by_planes = suits_planes(step);
        const Layout layout = step.by_planes ? Layout::Planar : layout_for(step);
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

    bool reads_only_planar(const Step &step) const
    {
        return std::ranges::all_of(step.reads(), [&](TensorId id) {
            return result_.tensors[id].layout == Layout::Planar ||
                   (id != step.sources[0] && result_.tensors[id].shape.pixels() == 1);
        });
    }

    /// Only a step that treats all channels alike can take a planar image as one row.
    bool tells_channels_apart(const Step &step) const
    {
        return std::ranges::any_of(step.after, [&](const Fused &fused) {
            return graph_[fused.node].is<op::BatchNorm, op::Scale, op::PRelu>() ||
                   (fused.operand && result_.tensors[*fused.operand].shape != graph_[step.node].shape);
        });
    }

    /// A convolution with little to sum costs less than converting its result for the caller, once that is
    /// far larger than L2.
    bool is_light_ending(const Step &step, const op::Conv &conv) const
    {
        const Int inputs = result_.tensors[step.sources[0]].shape.channels();
        return graph_[step.result].is_output && conv.groups == 1 && 4 * inputs <= target_.lanes &&
               inputs * conv.y.size * conv.x.size <= 4 * target_.lanes &&
               graph_[step.node].shape.elements() * float_bytes > 2 * target_.caches.l2;
    }

    /// Whether the empty lanes at the end of a planar line cost a depthwise layer less than converting would.
    bool spares_conversions(const op::Conv &conv, Int line) const
    {
        constexpr Int line_cost = 6, conversion_cost = 8; // for a vector, in products
        const Int cost = conv.y.size * conv.x.size + line_cost;
        return line > target_.lanes &&
               cost * round_up(line, target_.lanes) <= (cost + conversion_cost) * line;
    }

    /// Vectors along a line are better where the channels would leave most lanes empty, or where the lines
    /// are long and planar already.
    bool suits_planes(const Step &step) const
    {
        constexpr Int most_stride = 8;
        const Node &node = graph_[step.node];
        const Shape &in = result_.tensors[step.sources[0]].shape;
        const bool planar = reads_only_planar(step), few = 4 * node.shape.channels() <= target_.lanes;
        const auto suits = [&](Int line) {
            return (few && line >= target_.lanes) || (planar && line >= 2 * target_.lanes);
        };
        if (step.kind == Step::Kind::Elementwise)
            return planar && tells_channels_apart(step) && suits(in.pixels());
        if (const auto *pool = std::get_if<op::Pooling>(&node.operation))
            return pool->global ? planar && suits(in.pixels())
                                : pool->x.stride <= most_stride && suits(node.shape.width());
        if (const auto *conv = std::get_if<op::Conv>(&node.operation)) {
            const Int staged =
                in.channels() / conv->groups * conv->y.extent() * conv->x.reach(node.shape.width());
            const bool light = planar && is_light_ending(step, *conv);
            if (staged * float_bytes > 2 * target_.caches.l2 || conv->x.stride > most_stride)
                return false;
            if (planar && fits_planar_depthwise(step, *conv, in, target_) &&
                spares_conversions(*conv, node.shape.width()))
                return true;
            return (few || light) && suits(node.shape.width()) &&
                   (planar || in.channels() < target_.lanes || conv->y.size * conv->x.size > 4);
        }
        return node.is<op::Resample>() && in.width() <= most_stride * node.shape.width() &&
               suits(node.shape.width());
    }

    Layout layout_for(const Step &step) const
    {
        const Node &node = graph_[step.node];
        const Tensor &source = result_.tensors[step.sources[0]];
        const bool all_planar = reads_only_planar(step);
        bool keep_planar = node.is<op::Slice, op::Expand, op::Concat>() && all_planar;
        if (step.kind == Step::Kind::Elementwise) {
            keep_planar = all_planar && !tells_channels_apart(step);
        } else if (const auto *transpose = std::get_if<op::Transpose>(&node.operation)) {
            // Where it can, the axis that is consecutive stays so.
            keep_planar = transpose->order[0] != (all_planar ? source.shape.rank() - 1 : 0);
        } else if (const auto *softmax = std::get_if<op::Softmax>(&node.operation)) {
            keep_planar = softmax->along_lines;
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
    const Target &target_;
    Schedule result_;
    std::map<TensorId, TensorId> converted_;
};

} // namespace

Schedule choose_layouts(const Graph &graph, Schedule schedule, const Target &target)
{
    LayoutChooser chooser(graph, std::move(schedule.tensors), target);
    for (const Step &step : schedule.steps)
        chooser.add(step);
    return chooser.finish();
}

} // namespace ingot
