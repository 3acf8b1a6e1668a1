#pragma once

#include "graph/interface.h"
#include "kernels/launch.h"
#include "target.h"

namespace ingot {

/// A tensor's place in the arena, in floats, and the passes during which it is live.
struct Block {
    Int offset = 0, floats = 0;
    Int first_pass = 0, last_pass = 0;
    bool placed = false;
};

struct Arena {
    std::map<TensorId, Block> blocks; ///< of each tensor that is neither an argument nor part of another
    Int floats = 0;
};

/// Every decision about a graph. Emitting it makes no more.
struct Plan {
    Graph graph;
    Target target;
    Interface interface;
    Schedule schedule;
    Program program;
    Arena arena;
};

/// `platform` overrides the graph's, unless it is empty.
Plan make_plan(Graph parsed, const std::string &platform);

/// The most scratch memory that one thread needs for any of the launches.
Int scratch_bytes(const std::vector<Launch> &launches);

/// The layers that a step computes besides its own, in order.
std::vector<std::string> fused_names(const Graph &graph, const Step &step);

} // namespace ingot
