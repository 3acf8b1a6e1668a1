#pragma once

#include "target.h"

namespace ingot {

/// The best that this machine does on a platform's instructions, for all threads together.
struct MachineLimits {
    double float_gflops = 0, int8_gops = 0, read_gbps = 0;
};

MachineLimits measure_limits(const Target &target, Int threads);

} // namespace ingot
