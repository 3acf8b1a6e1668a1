#pragma once

#include "kernels/conv_problem.h"

namespace ingot {

/// The best way to run a convolution through templates/winograd.h, if it costs less than `direct_cost`.
std::optional<Launch> plan_winograd(KernelContext &context, const Step &step, const ConvProblem &problem,
                                    double direct_cost);

} // namespace ingot
