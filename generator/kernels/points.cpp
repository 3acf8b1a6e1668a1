#include "kernels/points.h"

#include "kernels/machine.h"

namespace ingot {

PointProducts::PointProducts(const KernelContext &context, const Size &size)
    : target_(&context.target), byte_price_(context.byte_price), size_(size),
      tile_(choose_dense_tile(context.target, size.line, size.outputs, size.scaled))
{
    // Points stay in L2. Weights that are too large to stay with them come again for each strip, which
    // must then be long enough to hide that.
    const Int l2 = target_->caches.l2;
    const Int room = weights_stay() ? std::min(l2 / 3, l2 * 3 / 4 - weight_bytes()) : l2 * 5 / 8;
    const Int least_cells = weights_stay() ? 1 : weight_bytes() > target_->caches.l3 / 4 ? 32 : 16;
    most_tiles_ = std::max(ceil_div(least_cells, tile_.rows), room / (cell_bytes() * tile_.rows));
}

Int PointProducts::weight_bytes() const
{
    return size_.points * (size_.scaled ? size_.scaled->weight_rows() : size_.channels) * output_vectors() *
           target_->lanes * float_bytes;
}

double PointProducts::cycles() const
{
    const double steps = size_.scaled ? size_.scaled->steps() : real(size_.channels);
    return real(size_.points) *
           (tile_.cycles * steps * real(size_.cells / size_.line) +
            real(tiles() * panels()) * machine::call_cycles + 1.5 * real(size_.cells * output_vectors()));
}

double PointProducts::cost(double transform_cycles) const
{
    const double again = weights_stay() ? 0 : real(ceil_div(tiles(), most_tiles_) - 1);
    const double weights =
        real(weight_bytes()) * (1 / machine::memory_bytes_per_cycle + again / machine::l3_bytes_per_cycle);
    const double fullness =
        real(std::min(most_tiles_, tiles()) * tile_.rows * cell_bytes()) / real(target_->caches.l2);
    return machine::overlap(cycles(), weights) + transform_cycles * (0.6 + std::clamp(fullness, 0.4, 1.1)) +
           byte_price_ * real(weight_bytes());
}

Int PointProducts::divide_work(const KernelContext &context, Launch &launch, double input_cycles,
                               double output_cycles) const
{
    launch.grid = divide(context, {.units = tiles(),
                                   .panels = panels(),
                                   .cycles = cycles() + output_cycles,
                                   .most_units = most_tiles_,
                                   .strip_multiple = size_.cells / size_.line,
                                   .input_bytes = input_cycles * machine::l3_bytes_per_cycle,
                                   .weight_bytes = real(weight_bytes())});
    return strip_cells(launch.grid);
}

void PointProducts::add_fields(Launch &launch, Int weights) const
{
    // An odd number of cache lines spreads the points over all the sets.
    const auto pitch = [&](Int floats) { return ceil_div(strip_cells(launch.grid) * floats, 32) * 32 + 16; };
    // A chunk and the next, which is on its way, share L1.
    const Int chunk = even_piece(
        size_.channels, std::max<Int>(16, target_->caches.l1 * 3 / 8 / (panel_channels() * float_bytes)));
    const Int ahead_bytes =
        ceil_div(panel_channels() * float_bytes,
                 ceil_div(tiles(), std::max(launch.grid.strips[0], launch.grid.strips[1])));
    const TileCall fill = size_.scaled ? size_.scaled->fill(ahead_bytes)
                                       : TileCall{"product_fill", std::to_string(ceil_div(ahead_bytes, 64))};
    launch.fields.insert(
        launch.fields.end(),
        {{"points.count", size_.points},
         {"points.cells", size_.cells},
         {"points.channels", size_.channels},
         {"points.outputs", size_.outputs},
         {"points.weights", weights},
         {"points.line", size_.line},
         {"points.chunk", size_.scaled ? size_.scaled->block : chunk},
         {"points.cell_floats", cell_floats()},
         {"points.input_pitch", pitch(cell_floats())},
         {"points.product_pitch", pitch(panel_channels())},
         {"points.tiles", Chain().tiles(fill, tile_heights(size_.line, tile_.rows), panel_channels(),
                                        output_vectors() * target_->lanes)}});
    launch.reserve_scratch("points.inputs", size_.points * pitch(cell_floats()));
    launch.reserve_scratch("points.products", size_.points * pitch(panel_channels()));
    launch.reserve_scratch("points.windows", floats_per_pointer * (2 * strip_cells(launch.grid) + 1));
    launch.flops = 2 * real(size_.points * size_.cells) * real(size_.channels * size_.outputs);
    launch.float_share = size_.scaled ? 1 / size_.scaled->rate : 1;
}

} // namespace ingot
