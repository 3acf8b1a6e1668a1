#pragma once

#include "graph/operations.h"

#include <optional>

namespace ingot {

using Matrix = std::vector<std::vector<double>>;

/// A way to slide a filter g along inputs d with few products: y = output * ((filter * g) .* (input * d)).
struct FastAxis {
    Matrix input, filter, output;

    Int inputs() const { return std::ssize(input.front()); }
    Int points() const { return std::ssize(input); }
    Int outputs() const { return std::ssize(output); }
};

/// The algorithm for `outputs` outputs at a time, unless it would be too inexact in float32.
std::optional<FastAxis> toom_cook(const op::Window &window, Int outputs);

} // namespace ingot
