#pragma once

#include "support/network.h"

#include <random>

namespace ingot::test {

/// Gives the same numbers with every standard library.
class Random {
public:
    explicit Random(Int seed) : engine_(seed) {}

    Int between(Int least, Int most) { return least + static_cast<Int>(engine_() % (most - least + 1)); }
    bool one_in(Int n) { return between(1, n) == 1; }
    float uniform(float least, float most)
    {
        return least + (most - least) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
    }

    template <class Element>
    Element pick(const std::vector<Element> &choices)
    {
        return choices[between(0, std::ssize(choices) - 1)];
    }

    Int pick(std::initializer_list<Int> choices) { return pick(std::vector(choices)); }

private:
    std::mt19937_64 engine_;
};

/// Parameters under which values keep about the same size from layer to layer.
std::string random_params(const Plan &plan, Random &random);

Tensors random_inputs(const Plan &plan, Random &random, Int batch);

/// A valid graph, drawn from the whole language.
std::string random_graph(Random &random);

/// Builds a graph, and compares it with the reference on random values: at one image, and at a
/// batch above its limit if it has one.
void check_against_reference(const std::string &text, const std::string &platform,
                             const Toolchain &toolchain = {}, double tolerance = 1e-4);

} // namespace ingot::test
