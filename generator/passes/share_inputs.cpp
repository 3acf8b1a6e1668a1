#include "passes/passes.h"

#include "kernels/records.h"

#include <ranges>
#include <set>
#include <span>

namespace ingot {
namespace {

/// Each sibling adds one table of sums to a record at most, but for GPTQ, whose siblings all have the same
/// two.
constexpr size_t most_readers = 8; // MOST_SUM_TABLES in templates/quant_round.h

class Sharer {
public:
    Sharer(const Graph &graph, Schedule schedule, const Target &target)
        : graph_(graph), target_(target), schedule_(std::move(schedule)),
          written_(schedule_.tensors.size(), true)
    {
        for (size_t i = 0; i < schedule_.steps.size(); i++) {
            const Step &step = schedule_.steps[i];
            written_[step.result] = false;
            if (step.kind == Step::Kind::Layer && graph[step.node].is<op::QuantizedLinear>())
                readers_[step.sources[0]].insert(i);
        }
    }

    Schedule run()
    {
        std::vector<std::optional<Step>> waiting(schedule_.steps.begin(), schedule_.steps.end());
        schedule_.steps.clear();
        for (std::optional<Step> &step : waiting) {
            if (!step)
                continue;
            if (step->kind == Step::Kind::Layer && graph_[step->node].is<op::QuantizedLinear>()) {
                add_siblings(take_siblings(step->sources[0], waiting));
            } else {
                written_[step->result] = true;
                schedule_.steps.push_back(*step);
            }
        }
        return std::move(schedule_);
    }

private:
    /// The next layers on this input that could run now. One may read what another has just written,
    /// because two results that meet in an elementwise layer have one shape, and so one division.
    std::vector<Step> take_siblings(TensorId input, std::vector<std::optional<Step>> &waiting)
    {
        std::vector<Step> siblings;
        std::set<size_t> &readers = readers_[input];
        while (!readers.empty() && siblings.size() < most_readers) {
            std::optional<Step> &step = waiting[*readers.begin()];
            if (!std::ranges::all_of(step->reads(), [&](TensorId id) { return written_[id]; }))
                break;
            written_[step->result] = true;
            siblings.push_back(*std::exchange(step, std::nullopt));
            readers.erase(readers.begin());
        }
        return siblings;
    }

    std::vector<RecordKind> kinds_of(const Step &step) const
    {
        return record_kinds(graph_, step.node, target_);
    }

    void add_siblings(std::vector<Step> siblings)
    {
        std::vector<Step> &steps = schedule_.steps;
        const TensorId input = siblings.front().sources[0];
        const auto first_rounding = std::ssize(steps);
        for (Step &step : siblings) {
            const auto alike =
                std::find_if(steps.begin() + first_rounding, steps.end(),
                             [&](const Step &rounding) { return kinds_of(rounding) == kinds_of(step); });
            const TensorId shared = alike == steps.end() ? schedule_.tensors.size() : alike->result;
            // Where only the parameters tell the order of inputs, each layer has its own rounding, which
            // does nothing if NetCreate finds that the first one serves.
            if (alike != steps.end() && !kinds_of(step).front().ordered) {
                step.sources = {shared};
            } else {
                step.sources = {schedule_.tensors.size(), shared};
                steps.push_back({Step::Kind::Round, step.node, {input}, schedule_.tensors.size()});
                schedule_.tensors.push_back({graph_[step.node].name + "_input"});
            }
        }
        const auto roundings = std::span(steps).subspan(first_rounding);
        Int record_bytes = 0, weight_bytes = 0;
        for (Step &rounding : roundings) {
            for (const Step &step : siblings)
                if (kinds_of(step) == kinds_of(rounding))
                    rounding.served.push_back(step.node);
            const Int floats = std::ranges::max(record_layouts(graph_, rounding.served, target_) |
                                                std::views::transform(&RecordLayout::floats));
            schedule_.tensors[rounding.result].shape = {{floats}};
            record_bytes += floats * float_bytes;
        }
        // Beside small weights, handing records from core to core would cost more than each making its own.
        // Long ones would take too much scratch memory. Each thread would also unpack all the long blocks.
        for (const Step &step : siblings)
            weight_bytes += param_bytes(graph_, step.node);
        const bool long_blocks = std::ranges::any_of(
            siblings, [&](const Step &step) { return kinds_of(step).front().has_long_blocks(); });
        const Int small_bytes = (long_blocks ? 1 : 4) * target_.caches.l2;
        for (Step &rounding : roundings)
            schedule_.tensors[rounding.result].per_thread = rounding.joined =
                weight_bytes <= small_bytes && record_bytes <= target_.caches.l2 / 16;
        for (Step &step : siblings) {
            step.joined = &step != &siblings.back();
            steps.push_back(step);
        }
    }

    const Graph &graph_;
    const Target &target_;
    Schedule schedule_;
    std::vector<bool> written_;
    std::map<TensorId, std::set<size_t>> readers_; ///< quantized steps that are not yet scheduled
};

} // namespace

Schedule share_inputs(const Graph &graph, Schedule schedule, const Target &target)
{
    return Sharer(graph, std::move(schedule), target).run();
}

} // namespace ingot
