#pragma once

#include "gpu/work.h"
#include "graph/interface.h"
#include "kernels/launch.h"
#include "target.h"

namespace ingot {

/// A tensor's place in the arena, in floats, and the passes during which it is live.
struct Block {
    Int offset = 0, floats = 0;
    Int first_pass = 0, last_pass = 0;
    bool carried = false; ///< the lead steps write it, and later ones read it
};

struct Arena {
    std::map<TensorId, Block> blocks; ///< of each tensor that is neither an argument nor part of another
    std::map<size_t, Int> shared;     ///< the offset of what the phases of a step share, by its index
    Int floats = 0;

    Int bytes() const { return floats * float_bytes; }
};

/// Every decision about a graph. Emitting it makes no more.
struct Plan {
    Graph graph;
    Target target;
    Interface interface;
    Schedule schedule;
    Program program;
    std::vector<gpu::Work> gpu_work; ///< for each step, if the target is a GPU
    Arena arena;
    std::vector<Plan> fallbacks; ///< for CPUs that lack `target`, best first; these have none themselves
};

/// `platform` overrides the graph's, unless it is empty. It may list several, best first, with commas.
Plan make_plan(Graph parsed, const std::string &platform);

/// The plan itself, then its fallbacks: the order in which NetCreate tries them.
std::vector<const Plan *> candidates(const Plan &plan);

/// The names of the candidates' targets.
std::vector<std::string> target_names(const Plan &plan);

/// The most scratch memory that one thread needs for any of the launches.
Int scratch_bytes(const std::vector<Launch> &launches);

} // namespace ingot
