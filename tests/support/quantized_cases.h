#pragma once

#include "support/network.h"
#include "support/random.h"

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

/// For QuipD4, any finite binary16 but -0. For QuipE8P, any byte that is 2 modulo 4.
std::string wild_codebook(const std::string &format, Random &random);

} // namespace ingot::test
