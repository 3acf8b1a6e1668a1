#include "passes/lifetimes.h"
#include "passes/passes.h"

#include <algorithm>
#include <span>

namespace ingot {
namespace {

/// Hands out the lowest gap that is large enough.
class Allocator {
public:
    Int allocate(Int floats)
    {
        auto gap = std::ranges::find_if(gaps_, [&](const auto &entry) { return entry.second >= floats; });
        const auto [offset, size] = *gap;
        gaps_.erase(gap);
        if (size > floats)
            gaps_[offset + floats] = size - floats;
        high_water = std::max(high_water, offset + floats);
        return offset;
    }

    void release(Int offset, Int floats)
    {
        if (const auto next = gaps_.find(offset + floats); next != gaps_.end()) {
            floats += next->second;
            gaps_.erase(next);
        }
        const auto previous = std::reverse_iterator(gaps_.lower_bound(offset));
        if (previous != gaps_.rend() && previous->first + previous->second == offset)
            previous->second += floats;
        else
            gaps_[offset] = floats;
    }

    Int high_water = 0;

private:
    std::map<Int, Int> gaps_ = {{0, std::numeric_limits<Int>::max()}};
};

/// What a step reads only at the place that it is about to write. Writing over such a tensor saves
/// memory, and finds the line already in the cache.
std::vector<TensorId> read_in_place(const Step &step, const Schedule &schedule)
{
    std::vector<TensorId> in_place;
    Step rest = step;
    for (const Fused &fused : std::exchange(rest.after, {}))
        if (fused.operand && schedule.tensors[*fused.operand].shape == schedule.tensors[step.result].shape)
            in_place.push_back(*fused.operand);
    if (step.kind == Step::Kind::Elementwise)
        in_place.push_back(std::exchange(rest.sources, {}).front());
    for (const TensorId id : step.reads())
        if (!std::ranges::contains(in_place, id) || schedule.tensors[id].whole)
            std::erase(in_place, schedule.owner(id));
    for (const TensorId id : rest.reads())
        std::erase(in_place, id);
    return in_place;
}

} // namespace

Arena plan_memory(const Schedule &schedule, const Program &program, Int most_images)
{
    Arena arena{find_lifetimes(schedule)};
    Allocator allocator;
    std::multimap<Int, TensorId> live; // by last pass
    std::set<TensorId> placed;
    // The lead's tensors hold one image. What it hands on holds all, and must outlast its other runs.
    const Int lead_passes =
        std::ranges::count(std::span(schedule.steps).first(program.lead_steps), false, &Step::joined);
    for (auto &[id, block] : arena.blocks) {
        const bool carried = block.first_pass < lead_passes && block.last_pass >= lead_passes;
        block.floats =
            round_up(block.floats * (block.last_pass < lead_passes ? 1 : most_images), cache_line_floats);
        if (carried) {
            block = {allocator.allocate(block.floats), block.floats, 0, block.last_pass, true};
            placed.insert(id);
            live.emplace(block.last_pass, id);
        }
    }
    Int pass = 0;
    for (size_t i = 0; i < schedule.steps.size(); i++) {
        const Step &step = schedule.steps[i];
        const bool joined = schedule.steps[i].joined || (i > 0 && schedule.steps[i - 1].joined);
        const TensorId owner = schedule.owner(step.result);
        const auto block = arena.blocks.find(owner);
        if (block != arena.blocks.end() && placed.insert(owner).second) {
            const std::vector<TensorId> reusable = read_in_place(step, schedule);
            const auto dying = std::find_if(live.begin(), live.upper_bound(pass), [&](const auto &entry) {
                return !joined && owner == step.result && std::ranges::contains(reusable, entry.second);
            });
            if (dying == live.upper_bound(pass)) {
                block->second.offset = allocator.allocate(block->second.floats);
            } else {
                block->second.offset = arena.blocks[dying->second].offset;
                live.erase(dying);
            }
            live.emplace(block->second.last_pass, owner);
        }
        if (const Int floats = program.inference[i].grid.shared_floats; floats > 0) {
            arena.shared[i] = allocator.allocate(floats);
            allocator.release(arena.shared[i], floats);
        }
        pass += schedule.steps[i].joined ? 0 : 1;
        for (; !live.empty() && live.begin()->first < pass; live.erase(live.begin())) {
            const Block &dead = arena.blocks[live.begin()->second];
            allocator.release(dead.offset, dead.floats);
        }
    }
    arena.floats = allocator.high_water;
    return arena;
}

} // namespace ingot
