#pragma once

#include "language/source.h"
#include "language/syntax.h"

namespace ingot {

/// Joins statements by their tensors' names, and puts the layers in an order that can run.
Graph connect(const std::vector<Statement> &statements);

/// Reads the statements, and connects them. The graph has no shapes yet.
Graph parse(const Source &source);

} // namespace ingot
