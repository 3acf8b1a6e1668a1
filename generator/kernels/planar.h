#pragma once

#include "kernels/context.h"

/// What the planners of templates/planar_*.h share.
namespace ingot {

/// A launch with `source` and `out`, a planar_output. It has tiles if it needs them, or `always`.
Launch planar_launch(KernelContext &context, const Step &step, const std::string &kernel,
                     const std::string &summary, const Shape &out, bool always);

Grid divide_lines(const KernelContext &context, const Shape &out, Int vectors_in_line);

/// Whole vectors that hold each phase of a padded line, and what `outputs` outputs read of it.
Int phase_floats(const op::Window &x, Int inputs, Int outputs, Int lanes);

} // namespace ingot
