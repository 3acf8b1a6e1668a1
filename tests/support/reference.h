#pragma once

#include "support/network.h"

namespace ingot::test {

/// The Outputs of a graph, from the definitions, in double precision and with no code of the kernels.
Tensors evaluate(const Graph &graph, const Interface &interface, const std::string &params,
                 const Tensors &inputs, Int batch = 1);

} // namespace ingot::test
