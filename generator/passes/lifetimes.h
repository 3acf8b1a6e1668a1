#pragma once

#include "plan.h"

namespace ingot {

/// The blocks of the arena, for one image and with no offsets yet. Lifetimes count passes: steps that are
/// joined run at the same time.
std::map<TensorId, Block> find_lifetimes(const Schedule &schedule);

} // namespace ingot
