#pragma once

#include "language/source.h"
#include "language/syntax.h"

namespace ingot {

/// Reads the statements, and checks each on its own.
std::vector<Statement> parse_statements(std::string_view text);

/// Joins statements by their tensors' names, and puts the layers in an order that can run.
Graph connect(const std::vector<Statement> &statements);

/// Both of the above. The graph has no shapes yet.
Graph parse(const Source &source);

} // namespace ingot
