#pragma once

#include "kernels/context.h"

namespace ingot {

/// Less work than this is not worth handing to another thread.
constexpr double least_task_cycles = 6000;

/// The work of one image, as a rectangle: strips cut its units, and bands its panels.
struct Workload {
    Int units = 1;
    Int panels = 1;
    double cycles = 0;
    Int most_units = std::numeric_limits<Int>::max(); ///< in a strip, so that it stays in the cache
    Int strip_multiple = 1;
    double input_bytes = 0;  ///< read once by each thread that shares a strip
    double halo_bytes = 0;   ///< read, or staged, again for each strip
    double weight_bytes = 0; ///< read again for each strip, unless they stay in the cache
    bool can_merge_images = false;
};

/// The division that finishes soonest, for each size of team.
Grid divide(const KernelContext &context, const Workload &work);

/// What a kernel sees of a pipeline.
inline Grid line_grid(Int lines)
{
    Grid grid;
    grid.strips.fill(lines);
    return grid;
}

} // namespace ingot
