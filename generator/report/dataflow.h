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

/// The titles, then a row for each step.
std::vector<std::vector<std::string>> step_table(const Plan &plan);

/// The sizes of the Net, the arena and the scratch memory.
std::string memory_summary(const Plan &plan);

/// To three digits or so: "512 B", "1.50 MiB".
std::string bytes_text(Int bytes);

} // namespace ingot
