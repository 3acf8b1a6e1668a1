#pragma once

#include "plan.h"

/// A plan in words, for `explain` and for comments in emitted code.
namespace ingot {

/// The layers that a step computes besides its own, in order.
std::vector<std::string> fused_names(const Graph &graph, const Step &step);

/// "with a, b", or empty.
std::string fused_text(const Plan &plan, const Step &step);

/// A step's name, line, algorithm and fused layers, as sentences.
std::string describe_step(const Plan &plan, size_t index);

/// The titles, then a row for each step.
std::vector<std::vector<std::string>> step_table(const Plan &plan);

/// The sizes of the Net, the arena and the scratch memory.
std::string memory_summary(const Plan &plan);

/// To three digits or so: "512 B", "1.50 MiB".
std::string bytes_text(Int bytes);

} // namespace ingot
