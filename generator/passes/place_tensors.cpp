#include "passes/passes.h"

namespace ingot {
namespace {

/// Makes each input a range of the result's channels, so that its writer puts it there. One that
/// already has a place, in the caller's memory or another Concat, is copied.
void dissolve_concat(const Step &concat, Schedule &schedule)
{
    Int channel = 0;
    for (TensorId part : concat.sources) {
        const Tensor input = schedule.tensors[part];
        if (input.argument || input.whole) {
            schedule.steps.push_back({Step::Kind::Elementwise, concat.node, {part}, schedule.tensors.size()});
            part = schedule.tensors.size();
            schedule.tensors.push_back({input.name, input.shape, schedule.tensors[concat.result].layout});
        }
        schedule.tensors[part].whole = concat.result;
        schedule.tensors[part].first_channel = channel;
        channel += input.channels();
    }
}

/// A Reshape, or a Slice of consecutive channels, is a range of its input. If it must be the caller's
/// memory, that range is copied there.
void dissolve_view(const Step &step, Int first_channel, Schedule &schedule)
{
    Tensor view = schedule.tensors[step.result];
    const bool copied = std::exchange(view.argument, std::nullopt).has_value();
    view.whole = step.sources[0];
    view.first_channel = first_channel * (view.channels() / view.shape.channels());
    if (!copied) {
        schedule.tensors[step.result] = view;
        return;
    }
    schedule.steps.push_back({Step::Kind::Elementwise, step.node, {schedule.tensors.size()}, step.result});
    schedule.tensors.push_back(view);
}

void place(const Graph &graph, Step step, Schedule &schedule)
{
    const op::Operation *layer = step.kind == Step::Kind::Layer ? &graph[step.node].operation : nullptr;
    const auto *concat = std::get_if<op::Concat>(layer);
    const auto *slice = std::get_if<op::Slice>(layer);
    if (concat != nullptr && concat->axis == 0) {
        dissolve_concat(step, schedule);
    } else if (concat != nullptr) {
        for (const TensorId source : std::exchange(step.sources, {})) {
            step.sources = {source};
            schedule.steps.push_back(step);
            step.first_index += schedule.tensors[source].shape.sizes[concat->axis];
        }
    } else if (slice != nullptr && slice->axis == 0 && slice->step == 1) {
        dissolve_view(step, slice->start, schedule);
    } else if (std::get_if<op::Reshape>(layer) != nullptr) {
        dissolve_view(step, 0, schedule);
    } else {
        schedule.steps.push_back(step);
    }
}

} // namespace

Schedule place_tensors(const Graph &graph, Schedule schedule, const Target &target)
{
    for (const Step &step : std::exchange(schedule.steps, {}))
        place(graph, step, schedule);
    // Point every part at its outermost whole, shortening the chains on the way.
    for (Tensor &tensor : schedule.tensors) {
        std::vector<Tensor *> chain = {&tensor};
        while (chain.back()->whole && schedule.tensors[*chain.back()->whole].whole)
            chain.push_back(&schedule.tensors[*chain.back()->whole]);
        for (size_t i = chain.size() - 1; i > 0; i--) {
            chain[i - 1]->whole = chain[i]->whole;
            chain[i - 1]->first_channel += chain[i]->first_channel;
        }
    }
    for (TensorId id = 0; id < schedule.tensors.size(); id++) {
        const Tensor &owner = schedule.tensors[schedule.owner(id)];
        schedule.tensors[id].stride =
            owner.argument ? owner.channels() : row_stride(owner.channels(), target);
    }
    return schedule;
}

} // namespace ingot
