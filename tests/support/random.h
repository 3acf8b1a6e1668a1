#pragma once

#include "support/network.h"

namespace ingot::test {

/// The keys of a QuantizedLinear layer that concern its format.
std::string random_format_keys(const Format &format, Random &random, bool allow_int8);

/// A valid graph, drawn from the whole language.
std::string random_graph(Random &random);

/// Builds a graph, and compares it with the reference on random values: at one image, and at a
/// batch above its limit if it has one.
void check_against_reference(const std::string &text, const std::string &platform,
                             const Toolchain &toolchain = {}, double tolerance = 1e-4);

} // namespace ingot::test
