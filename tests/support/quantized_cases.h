#pragma once

#include "support/network.h"

namespace ingot::test {

/// All of tests/vectors/quantized/ in one graph, whose prefix is Case. A layer y<name> reads an Input
/// x<name>.
struct QuantizedCases {
    static constexpr Int images = 5;

    /// Each case has a layer for each of these kinds, whose name ends with the kind.
    explicit QuantizedCases(const std::vector<std::string> &activations);

    std::string params(const Plan &plan) const;

    std::string text;
    std::map<std::string, fs::path> folders; ///< by layer
    Tensors inputs, expected;
};

} // namespace ingot::test
