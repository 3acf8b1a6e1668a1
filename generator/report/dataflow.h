#pragma once

#include "plan.h"

namespace ingot {

/// An Input, a step or an Output, in words.
struct Vertex {
    std::string name;
    std::string summary;
    std::string fused;          ///< "with a, b", or empty
    std::optional<size_t> step; ///< if it is one
};

struct Edge {
    size_t from = 0, to = 0;
    TensorId tensor = 0; ///< that `from` writes
};

/// What remains of a graph after fusion. Edges lead from earlier vertices to later ones.
struct Dataflow {
    std::vector<Vertex> vertices;
    std::vector<Edge> edges;
};

Dataflow trace_dataflow(const Plan &plan);

} // namespace ingot
