#include "passes/lifetimes.h"

namespace ingot {

std::map<TensorId, Block> find_lifetimes(const Schedule &schedule)
{
    std::map<TensorId, Block> blocks;
    Int pass = 0;
    for (size_t i = 0; i < schedule.steps.size(); i++) {
        for (const TensorId id : schedule.steps[i].tensors()) {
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
