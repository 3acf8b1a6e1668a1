#pragma once

#include "plan.h"

namespace ingot {

/// The graph, its parameters, its steps and its arena, for programs.
std::string explain_as_json(const Plan &plan);

/// A line for each step, for people.
std::string explain_as_table(const Plan &plan);

} // namespace ingot
