#pragma once

#include "gpu/backend.h"
#include "gpu/work.h"

namespace ingot::gpu {

/// The launch has only what every platform reports of a step.
struct PlannedStep {
    Launch launch;
    Work work;
};

/// Adds the step's chains, and the tensors that it and they use.
void add_chains(KernelContext &context, const Step &step, Work &work);

/// For QuantizedLinear and FullyConnected.
PlannedStep plan_product(KernelContext &context, const Step &step);

} // namespace ingot::gpu
