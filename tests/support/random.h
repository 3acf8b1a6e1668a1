#pragma once

#include "support/network.h"

#include <functional>

namespace ingot::test {

/// The keys of a QuantizedLinear layer that concern its format.
std::string random_format_keys(const Format &format, Random &random, bool allow_rounding);

/// A valid graph, drawn from the whole language.
std::string random_graph(Random &random);

/// A smaller graph that still fails, if there is one. `text` has Config first, and a statement on each line.
std::string shrink(const std::string &text, const std::function<bool(const std::string &)> &fails);

/// Builds a graph, and compares it with the reference on random values: at one image, and at a
/// batch above its limit if it has one. Returns what went wrong, or nothing.
std::string fault_against_reference(const std::string &text, const std::string &platform,
                                    const Toolchain &toolchain, double tolerance);

/// Fails the test if there is such a fault.
void check_against_reference(const std::string &text, const std::string &platform,
                             const Toolchain &toolchain = {}, double tolerance = 1e-4);

} // namespace ingot::test
