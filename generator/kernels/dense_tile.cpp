#include "kernels/dense_tile.h"

#include "kernels/machine.h"

namespace ingot {
namespace {

/// Rows that are not evenly spaced keep a pointer each, and x86 has this many registers to spare.
constexpr Int most_dense_rows = 10;

/// Taller tiles of crossed products measure slower: compilers then move sums between registers.
constexpr Int most_crossed_rows = 7;

double dense_step_cycles(const Target &target, Int rows, Int vectors,
                         const std::optional<ScaledBlocks> &scaled)
{
    if (rows == 0 || vectors == 0)
        return 0;
    const double words_in_multiply = scaled ? scaled->rate / real(scaled->in_word) : 1;
    const double multiplies = real(rows * vectors) / words_in_multiply / machine::multiplies_per_cycle;
    const double loads = real(rows + vectors + 1) / machine::loads_per_cycle;
    // Half the inputs are crossed, and each vector may read those again.
    const bool reloads = scaled && !scaled->int16() && target.crossing.reloads;
    const double all_loads =
        reloads ? (real(rows * (vectors + 1)) / 2 + real(vectors)) / machine::loads_per_cycle : loads;
    const double weights = real(vectors * target.lanes * float_bytes) / machine::l2_bytes_per_cycle;
    return std::max({multiplies, all_loads, weights, machine::multiply_latency}) + 0.1 * loads;
}

} // namespace

DenseTile choose_dense_tile(const Target &target, Int pixels, Int channels,
                            const std::optional<ScaledBlocks> &scaled, bool evenly_spaced)
{
    const auto step = [&](Int rows, Int width) { return dense_step_cycles(target, rows, width, scaled); };
    const Int all_vectors = ceil_div(channels, target.lanes);
    DenseTile best{.cycles = std::numeric_limits<double>::max()};
    const bool crossed = scaled && !scaled->int16();
    const Int most_vectors = crossed ? target.crossing.most_vectors : target.registers / 6 + 1;
    for (Int vectors = 1; vectors <= std::min(all_vectors, most_vectors); vectors++) {
        // Beside the sums, registers hold a row of weights and an input. Crossed products take two of
        // each, and their two sums.
        const Int operands = crossed ? 2 * vectors + 4 : vectors + 1;
        const Int most_rows = std::min(crossed         ? most_crossed_rows
                                       : evenly_spaced ? most_tile_rows
                                                       : most_dense_rows,
                                       (target.registers - operands) / vectors);
        const Int tiles = ceil_div(pixels, most_rows);
        const auto column = [&](Int width) {
            const Int tall = pixels % tiles;
            return real(tall) * step(pixels / tiles + 1, width) +
                   real(tiles - tall) * step(pixels / tiles, width);
        };
        // Panels of one width need fewer functions, and divide better among threads. One tile cannot divide.
        const double cycles =
            (real(all_vectors / vectors) * column(vectors) + column(all_vectors % vectors)) *
            (all_vectors % vectors == 0 ? 1 : 1.02) * (tiles == 1 && vectors == all_vectors ? 1.05 : 1);
        if (cycles < best.cycles)
            best = {ceil_div(pixels, tiles), vectors, cycles};
    }
    return best;
}

TileCall fill_call(const Target &target, const DenseTile &tile, const std::optional<ScaledBlocks> &scaled,
                   const Filling &filling)
{
    // Prefetches take the place of loads. They do not pay for few weights, or for one row, which the
    // hardware keeps up with.
    const bool fetches = tile.rows > 1 && filling.weight_bytes > target.caches.l2 / 16;
    const Int words_in_loop = scaled && !scaled->int16() ? 4 : 1;
    return {scaled ? scaled->name() + "_fill" : filling.plain,
            fmt::format("{}, {}", fetches ? ceil_div(words_in_loop * filling.ahead_bytes, 64) : 0,
                        filling.spacing)};
}

Int ahead_bytes(const Grid &grid, Int tiles, Int row_floats)
{
    return ceil_div(row_floats * float_bytes, ceil_div(tiles, std::max(grid.strips[0], grid.strips[1])));
}

std::vector<Int> tile_heights(Int pixels, Int rows)
{
    const Int tiles = ceil_div(pixels, rows);
    return {ceil_div(pixels, tiles), pixels / tiles};
}

} // namespace ingot
