#pragma once

#include "kernels/context.h"

/// What a GPU does for one step. gpu/program.cpp prints it as a `gpu_step`.
namespace ingot::gpu {

constexpr Int most_launch_rows = 65535; // MOST_LAUNCH_ROWS in runtime/gpu/program.h

/// Threads in a group, for kernels that do not care.
constexpr Int plain_threads = 256;

/// See `product_tiling` in runtime/gpu/bindings.h.
struct Tiling {
    Int splits = 1, panels = 1, team = 1, bands = 0, slots = 0;

    bool operator==(const Tiling &) const = default;
};

/// See `dispatch` in runtime/gpu/program.h.
struct Dispatch {
    std::string file;   ///< in templates/gpu/
    Specialized kernel; ///< in its template arguments, {format}, {before} and {after} are the step's
    Int x = 1;
    Int threads = plain_threads;
    Int shared_floats = 0;
    std::optional<Int> most_threads; ///< that the kernel is built for, where launches differ in theirs
    Int y = 1, group_rows = 1;
    Tiling tiling;
    std::string cards = "ALL_CARDS";
    Int least_rows = 1, most_rows = most_launch_rows;
    std::string when = "AT_INFERENCE";
};

/// See `layer_sizes` in runtime/gpu/bindings.h.
struct Sizes {
    Int inputs = 0, outputs = 0, pixels = 1;
    Int staged = 0, partials = 0, norms = 0;
    Int factor = 0, factor_size = 0, row_step = 0, column_step = 0, order = 0, run = 0;
};

struct Work {
    Sizes sizes;
    std::vector<Dispatch> dispatches;
    std::optional<QuantWeights> weights; ///< of a product
    std::vector<TileCall> before, after; ///< the calls of a chain, each of which makes x anew
    std::vector<TensorId> tensors;       ///< see runtime/gpu/bindings.h
};

} // namespace ingot::gpu
