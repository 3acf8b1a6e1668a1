#pragma once

#include "support/numbers.h"

#include <algorithm>

/// Rates that the cost models assume of any recent core. Only their proportions matter.
namespace ingot::machine {

constexpr double multiplies_per_cycle = 2; ///< vector instructions, like the next
constexpr double loads_per_cycle = 2;
constexpr double multiply_latency = 4;
constexpr double call_cycles = 15; ///< to set up and call a tile function
constexpr double barrier_cycles =
    3000; ///< to hand out tasks and wait for them, for each doubling of the team
constexpr double l2_bytes_per_cycle = 40;
constexpr double l3_bytes_per_cycle = 25;
constexpr double memory_bytes_per_cycle = 10;

/// Two activities that run side by side, though never perfectly.
inline double overlap(double a, double b) { return std::max(a, b) + 0.2 * std::min(a, b); }

/// To move floats through a core once.
constexpr double stream_cycles(Int floats) { return real(floats * float_bytes) / l3_bytes_per_cycle; }

} // namespace ingot::machine
