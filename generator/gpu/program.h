#pragma once

#include "plan.h"

namespace ingot::gpu {

/// The parts of the emitted code that depend on the network.
struct ProgramText {
    std::set<std::string> files; ///< of templates/gpu/, which the kernels need
    std::string kernels;         ///< formats, chains and entry points, for the device
    std::string tables; ///< `entry_points`, the steps and a `gpu_program` named `network`, for the host
};

ProgramText write_program(const Plan &plan);

} // namespace ingot::gpu
