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
            schedule.tensors.push_back({input.name, input.shape});
        }
        schedule.tensors[part].whole = concat.result;
        schedule.tensors[part].first_channel = channel;
        channel += input.channels();
    }
}

} // namespace

Schedule place_tensors(const Graph &graph, Schedule schedule, const Target &target)
{
    for (const Step &step : std::exchange(schedule.steps, {})) {
        if (step.kind == Step::Kind::Layer && graph[step.node].is<op::Concat>())
            dissolve_concat(step, schedule);
        else
            schedule.steps.push_back(step);
    }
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
