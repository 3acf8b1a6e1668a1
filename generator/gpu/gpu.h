#pragma once

#include "plan.h"
#include "support/files.h"

/// The CUDA and Metal back ends.
namespace ingot {

const std::vector<Target> &gpu_targets();

/// Completes a plan that has its graph, target and interface.
Plan plan_for_gpu(Plan plan);

std::vector<OutputFile> emit_for_gpu(const Plan &plan);

} // namespace ingot
