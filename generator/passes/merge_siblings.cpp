// Convolutions of one tensor, with one window and one activation, become one with all their filters. It
// stages or transforms the input once, and its tiles are wider.

#include "passes/passes.h"

#include <algorithm>
#include <set>

namespace ingot {
namespace {

/// More would share little more, and keep their results alive for longer.
constexpr size_t most_siblings = 3;

/// Of the unlike convolutions of one tensor, these many wait for a sibling. It keeps the search short.
constexpr size_t most_elders = 8;

class Merger {
public:
    Merger(const Graph &graph, Schedule schedule, const Target &target)
        : graph_(graph), target_(target), schedule_(std::move(schedule))
    {
        for (const Step &step : schedule_.steps)
            if (step.kind == Step::Kind::Layer && graph[step.node].is<op::Concat>())
                concatenated_.insert_range(step.sources);
    }

    Schedule run()
    {
        std::map<TensorId, std::vector<size_t>> open; // by source, the steps that can take a sibling
        for (const Step &step : std::exchange(schedule_.steps, {})) {
            if (!can_merge(step)) {
                schedule_.steps.push_back(step);
                continue;
            }
            std::vector<size_t> &elders = open[step.sources[0]];
            const auto elder =
                std::ranges::find_if(elders, [&](size_t i) { return are_alike(schedule_.steps[i], step); });
            const size_t index = elder == elders.end() ? schedule_.steps.size() : *elder;
            if (elder == elders.end()) {
                schedule_.steps.push_back(step);
            } else {
                adopt(schedule_.steps[index], step);
                elders.erase(elder);
            }
            // Filters are packed a vector at a time, so only the last may end within one.
            if (conv_of(step)->channels % target_.lanes == 0 &&
                schedule_.steps[index].siblings.size() < most_siblings)
                elders.push_back(index);
            if (elders.size() > most_elders)
                elders.erase(elders.begin());
        }
        return std::move(schedule_);
    }

private:
    const op::Conv *conv_of(const Step &step) const
    {
        return std::get_if<op::Conv>(&graph_[step.node].operation);
    }

    const op::Activation *activation_of(const Fused &fused) const
    {
        return std::get_if<op::Activation>(&graph_[fused.node].operation);
    }

    /// A 1x1 layer has less to share, and more to lose: crossed products, or a pipeline for a large result.
    bool is_better_alone(const op::Conv &conv, const Shape &result) const
    {
        return conv.y.size * conv.x.size == 1 &&
               (target_.crossing.rate > 1 || result.elements() * float_bytes > target_.caches.l2 / 2);
    }

    /// A result that has its place in a Concat would have to be copied there.
    bool can_merge(const Step &step) const
    {
        const op::Conv *conv = step.kind == Step::Kind::Layer ? conv_of(step) : nullptr;
        const Shape &result = schedule_.tensors[step.result].shape;
        return conv != nullptr && conv->groups == 1 && !conv->transposed && !step.by_planes &&
               step.before.empty() && result.pixels() > 1 && !concatenated_.contains(step.result) &&
               !is_better_alone(*conv, result) && std::ranges::all_of(step.after, [&](const Fused &fused) {
                   return activation_of(fused) != nullptr;
               });
    }

    bool are_alike(const Step &a, const Step &b) const
    {
        const auto same = [&](const Fused &x, const Fused &y) {
            return *activation_of(x) == *activation_of(y);
        };
        return conv_of(a)->y == conv_of(b)->y && conv_of(a)->x == conv_of(b)->x &&
               schedule_.tensors[a.result].shape.pixels() == schedule_.tensors[b.result].shape.pixels() &&
               std::ranges::equal(a.after, b.after, same);
    }

    /// The results become ranges of the channels of a new tensor.
    void adopt(Step &elder, const Step &sibling)
    {
        std::vector<Tensor> &tensors = schedule_.tensors;
        if (elder.siblings.empty()) {
            tensors.push_back(Tensor(tensors[elder.result]));
            tensors[elder.result].whole = tensors.size() - 1;
            elder.result = tensors.size() - 1;
        }
        Int &channels = tensors[elder.result].shape.sizes[0];
        tensors[sibling.result].whole = elder.result;
        tensors[sibling.result].first_channel =
            std::exchange(channels, channels + conv_of(sibling)->channels);
        elder.siblings.push_back(sibling);
    }

    const Graph &graph_;
    const Target &target_;
    Schedule schedule_;
    std::set<TensorId> concatenated_;
};

} // namespace

Schedule merge_siblings(const Graph &graph, Schedule schedule, const Target &target)
{
    return Merger(graph, std::move(schedule), target).run();
}

} // namespace ingot
