#include "gpu/gpu.h"

namespace ingot {

const std::vector<Target> &gpu_targets()
{
    static const std::vector<Target> table;
    return table;
}

Plan plan_for_gpu(Plan plan) { fail("{} is not supported", plan.target.name); }
std::vector<OutputFile> emit_for_gpu(const Plan &plan) { fail("{} is not supported", plan.target.name); }

} // namespace ingot
