#pragma once

#include "kernels/conv_problem.h"

namespace ingot {

/// Plans templates/points.h: the products of Winograd's algorithm.
class PointProducts {
public:
    struct Size {
        Int points = 0, cells = 0;
        Int line = 0;                  ///< no tile crosses a multiple of this many cells
        Int channels = 0, outputs = 0; ///< of one group, and of all
        Int groups = 1;                ///< if more, each has whole vectors of outputs
        std::optional<ScaledBlocks> scaled;
    };

    PointProducts(const KernelContext &context, const Size &size);

    const DenseTile &tile() const { return tile_; }
    Int panel_channels() const { return tile_.vectors * target_->lanes; }
    Int output_vectors() const { return ceil_div(size_.outputs, target_->lanes); }
    Int panels() const { return ceil_div(output_vectors(), tile_.vectors); }
    Int weight_bytes() const;

    /// With the transforms, which take these cycles while their points are well within L2.
    double cost(double transform_cycles) const;

    /// Reserves the weights, and returns their offset.
    Int reserve_weights(KernelContext &context) const
    {
        return context.reserve_constants(weight_bytes() / float_bytes);
    }

    /// Returns the most cells in a strip.
    Int divide_work(const KernelContext &context, Launch &launch, double input_cycles,
                    double output_cycles) const;

    /// Adds `points`, a point_layer, with its scratch memory.
    void add_fields(Launch &launch, Int weights) const;

private:
    Int tiles() const { return size_.cells / size_.line * ceil_div(size_.line, tile_.rows); }
    Int cell_floats() const
    {
        return size_.scaled ? size_.scaled->pixel_floats() : round_up(size_.channels, target_->lanes);
    }
    Int cell_bytes() const { return size_.points * (cell_floats() + panel_channels()) * float_bytes; }
    bool weights_stay() const { return weight_bytes() <= target_->caches.l2 / 2; }
    Int strip_cells(const Grid &grid) const
    {
        return tile_.rows * ceil_div(tiles(), std::ranges::min(grid.strips));
    }
    double cycles() const;

    /// The tier from which on phases are faster than the grid's tasks, or 0.
    Int phased_tier(const Grid &grid, double input_cycles, double output_cycles) const;

    const Target *target_;
    double byte_price_, weight_rate_;
    Size size_;
    DenseTile tile_;
    Int most_tiles_ = 0; ///< in a strip
};

} // namespace ingot
