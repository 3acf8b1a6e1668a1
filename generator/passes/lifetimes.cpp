#include "passes/lifetimes.h"

namespace ingot {

std::map<TensorId, Block> find_lifetimes(const Schedule &schedule)
{
    std::map<TensorId, Block> blocks;
    Int pass = 0;
    for (size_t i = 0; i < schedule.steps.size(); i++) {
        std::vector<TensorId> used = schedule.steps[i].reads();
        used.push_back(schedule.steps[i].result);
        for (const TensorId id : used) {
            const Tensor &owner = schedule.tensors[schedule.owner(id)];
            const Int floats = owner.rows() * owner.stride;
            if (!owner.argument && !owner.constant && !owner.pipe && !owner.per_thread)
                blocks.try_emplace(schedule.owner(id), Block{0, floats, pass}).first->second.last_pass = pass;
        }
        pass += schedule.steps[i].joined ? 0 : 1;
    }
    return blocks;
}

} // namespace ingot
