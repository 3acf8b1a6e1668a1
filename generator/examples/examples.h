#pragma once

#include <string>
#include <vector>

namespace ingot {

std::vector<std::string> example_names();

/// The text of an example network's graph.
std::string example_graph(const std::string &name);

} // namespace ingot
