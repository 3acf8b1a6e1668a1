#pragma once

#include "kernels/divide.h"

namespace ingot {

constexpr Int floats_per_pointer = 2;

/// A convolution as its kernels see it, whichever layer it came from.
struct ConvProblem {
    op::Conv conv;
    Shape in, out;

    Int group_inputs() const { return in.channels() / conv.groups; }
    Int group_outputs() const { return conv.channels / conv.groups; }
    Int depth() const { return group_inputs() * conv.y.size * conv.x.size; }
    std::string text() const;
};

/// How a convolution reads its source: where it lies, or from a padded copy of each strip.
struct ConvInput {
    bool staged = false;
    Int pixel_stride = 0;
    std::vector<Field> fields; ///< `in`, a conv_input of templates/stage.h
};

/// Floats from pixel to pixel of what the convolution will read.
Int input_pixel_stride(const KernelContext &context, const Step &step, const ConvProblem &problem,
                       bool staged);

ConvInput plan_conv_input(KernelContext &context, const Step &step, const ConvProblem &problem, bool staged);

/// `filters`, a filter_bank of templates/conv_pack.h.
std::vector<Field> filter_fields(const KernelContext &context, const Step &step, const ConvProblem &problem);

/// See `panel_layout` in templates/panels.h.
struct Panels {
    Int groups = 1, group_channels = 0, channels = 0, depth = 0;

    Int count() const { return groups * ceil_div(group_channels, channels); }

    /// The vectors in one row of all the panels together.
    Int vectors(Int lanes) const
    {
        return groups * (group_channels / channels * ceil_div(channels, lanes) +
                         ceil_div(group_channels % channels, lanes));
    }

    Int floats(Int lanes) const { return (1 + depth) * vectors(lanes) * lanes; }

    /// Reserves the panels, and returns the field that describes them.
    Field reserve(KernelContext &context) const;
};

/// A register tile for dense_fill() in templates/product.h.
struct DenseTile {
    Int rows = 1, vectors = 1;
    double cycles = 0; ///< for one input of all the pixels and channels
};

/// The best tile for a product of `pixels` rows and `channels` columns.
DenseTile choose_dense_tile(const Target &target, Int pixels, Int channels);

/// The heights of the tiles that share `pixels` evenly, with at most `rows` each.
std::vector<Int> tile_heights(Int pixels, Int rows);

} // namespace ingot
