#include "kernels/points.h"

#include "kernels/machine.h"

#include <numeric>

namespace ingot {
namespace {

/// With groups, its width divides theirs.
DenseTile choose_tile(const Target &target, const PointProducts::Size &size)
{
    for (Int width = size.outputs / size.groups;;) {
        DenseTile tile = choose_dense_tile(target, size.line, width, size.scaled, true);
        tile.cycles *= real(size.outputs) / real(width);
        if (size.groups == 1 || width % (tile.vectors * target.lanes) == 0)
            return tile;
        width = std::gcd(width, tile.vectors * target.lanes);
    }
}

} // namespace

PointProducts::PointProducts(const KernelContext &context, const Size &size)
    : target_(&context.target), byte_price_(context.byte_price),
      weight_rate_(context.weight_bytes_per_cycle()), size_(size), tile_(choose_tile(context.target, size))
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
    const double weights = real(weight_bytes()) * (1 / weight_rate_ + again / machine::l3_bytes_per_cycle);
    const double fullness =
        real(std::min(most_tiles_, tiles()) * tile_.rows * cell_bytes()) / real(target_->caches.l2);
    return machine::overlap(cycles(), weights) + transform_cycles * (0.6 + std::clamp(fullness, 0.4, 1.1)) +
           byte_price_ * real(weight_bytes());
}

Int PointProducts::divide_work(const KernelContext &context, Launch &launch, double input_cycles,
                               double output_cycles) const
{
    const double shared_cycles = input_cycles / real(size_.groups); // that each band of a strip spends
    launch.grid = divide(context, {.units = tiles(),
                                   .panels = panels(),
                                   .cycles = cycles() + output_cycles + input_cycles - shared_cycles,
                                   .most_units = most_tiles_,
                                   .strip_multiple = size_.cells / size_.line,
                                   .input_bytes = shared_cycles * machine::l3_bytes_per_cycle,
                                   .weight_bytes = real(weight_bytes())});
    launch.grid.phased_tier = size_.groups > 1 ? 0 : phased_tier(launch.grid, input_cycles, output_cycles);
    launch.grid.phase_units = size_.points * panels();
    return strip_cells(launch.grid);
}

Int PointProducts::phased_tier(const Grid &grid, double input_cycles, double output_cycles) const
{
    const double weights = real(weight_bytes()) / machine::l3_bytes_per_cycle;
    const double handed_over =
        real(size_.points * size_.cells * (cell_floats() + size_.outputs) * float_bytes);
    const auto gains = [&](Int tier) {
        const Int threads = Int{1} << tier, strips = grid.strips[tier], bands = grid.bands[tier];
        const double share = real(ceil_div(panels(), bands)) / real(panels());
        const double fused = real(ceil_div(strips * bands, threads)) *
                             ((input_cycles + output_cycles * share) / real(strips) +
                              share * machine::overlap(cycles() / real(strips), weights));
        const auto divided = [&](double all, Int units) {
            return all * real(ceil_div(units, threads)) / real(units);
        };
        const double phased = divided(input_cycles, size_.cells) +
                              divided(machine::overlap(cycles(), weights), size_.points * panels()) +
                              divided(output_cycles, size_.cells * panels()) +
                              2 * handed_over / machine::memory_bytes_per_cycle / real(threads) +
                              2 * machine::barrier_cycles * real(tier);
        // The first phase stages no more than a strip does, on the smallest team of the tier.
        const bool fits =
            size_.line == size_.cells && ceil_div(size_.cells, threads / 2 + 1) <= strip_cells(grid);
        return fits && handed_over < real(4 * target_->caches.l2) && phased < 0.9 * fused;
    };
    Int tier = tiers;
    while (tier > 1 && gains(tier - 1))
        tier--;
    return tier % static_cast<Int>(tiers);
}

void PointProducts::add_fields(Launch &launch, Int weights) const
{
    // An odd number of cache lines spreads the points over all the sets.
    const auto pitch = [&](Int cells, Int floats) { return ceil_div(cells * floats, 32) * 32 + 16; };
    // Adds a `point_buffers`, and returns its end.
    const auto add_buffers = [&](const char *field, Int start, Int cells, Int panel_count) {
        const Int inputs = pitch(cells, cell_floats()), products = pitch(cells, panel_channels());
        const Int middle = start + size_.points * inputs;
        launch.fields.push_back({field, fmt::format("{{{}, {}, {}, {}}}", start, middle, inputs, products)});
        return middle + panel_count * size_.points * products;
    };
    // A chunk and the next, which is on its way, share L1.
    const Int chunk = even_piece(
        size_.channels, std::max<Int>(16, target_->caches.l1 * 3 / 8 / (panel_channels() * float_bytes)));
    const Int ahead = ahead_bytes(launch.grid, tiles(), panel_channels());
    // Tall tiles have no registers for a pointer to each row.
    const Int spacing = tile_.rows > 6 ? cell_floats() : 0;
    const TileCall fill =
        fill_call(*target_, tile_, size_.scaled, {"product_fill", weight_bytes(), ahead, spacing});
    launch.fields.insert(launch.fields.end(), {{"points.count", size_.points},
                                               {"points.cells", size_.cells},
                                               {"points.channels", size_.channels},
                                               {"points.outputs", size_.outputs},
                                               {"points.weights", weights},
                                               {"points.line", size_.line},
                                               {"points.chunk", size_.scaled ? size_.scaled->block : chunk},
                                               {"points.cell_floats", cell_floats()},
                                               {"points.rows", tile_.rows},
                                               {"points.panel_channels", panel_channels()}});
    const std::vector<Int> heights = tile_heights(size_.line, tile_.rows);
    for (const auto &[field, vectors] : {std::pair{"points.multiply", tile_.vectors},
                                         {"points.multiply_narrow", output_vectors() % tile_.vectors}})
        if (vectors > 0)
            launch.fields.push_back(
                {field, Specialized{"MULTIPLY_POINTS",
                                    fmt::format("{}, {}, {}, {}, {}", heights.front(), heights.back(),
                                                vectors * target_->lanes, fill.function, fill.arguments)}});
    const bool phased = launch.grid.phased_tier > 0;
    launch.scratch_floats = add_buffers("points.of_strip", round_up(launch.scratch_floats, cache_line_floats),
                                        strip_cells(launch.grid), 1);
    if (phased)
        launch.grid.shared_floats = add_buffers("points.of_image", 0, size_.cells, panels());
    launch.reserve_scratch("points.starts", floats_per_pointer * (tiles() + 1));
    launch.flops = 2 * real(size_.points * size_.cells) * real(size_.channels * size_.outputs);
    launch.float_share = size_.scaled ? 1 / size_.scaled->rate : 1;
}

} // namespace ingot
