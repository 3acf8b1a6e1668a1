#pragma once

#include "kernels/conv_problem.h"

namespace ingot {

/// The ways to run a convolution through templates/winograd.h: one for each size of cell.
std::vector<Candidate> winograd_candidates(KernelContext &context, const Step &step,
                                           const ConvProblem &problem);

} // namespace ingot
