#pragma once

#include "plan.h"

namespace ingot {

/// The graph, its parameters, its steps and its arena, for programs.
std::string explain_as_json(const Plan &plan);

/// A line for each step, for people.
std::string explain_as_table(const Plan &plan);

/// The steps and the tensors between them, in the DOT language.
std::string explain_as_graphviz(const Plan &plan);

/// One page with the graph, the arena over time and the table. It loads nothing and has no scripts.
std::string explain_as_html(const Plan &plan);

} // namespace ingot
