#pragma once

#include "kernels/launch.h"
#include "kernels/scaled_blocks.h"

namespace ingot {

constexpr Int most_tile_rows = 14; // MOST_TILE_ROWS in templates/tile.h

/// A register tile for dense_fill() in templates/product.h.
struct DenseTile {
    Int rows = 1, vectors = 1;
    double cycles = 0; ///< for one word of all the pixels and channels
};

/// What the call that fills a dense tile must know.
struct Filling {
    const char *plain;    ///< the function for plain products
    Int weight_bytes = 0; ///< of the layer
    Int ahead_bytes = 0;  ///< of later weights, to fetch for each word
    Int spacing = 0;      ///< of the rows, if they lie evenly
};

TileCall fill_call(const Target &target, const DenseTile &tile, const std::optional<ScaledBlocks> &scaled,
                   const Filling &filling);

/// The best tile for a product of `pixels` rows and `channels` columns.
DenseTile choose_dense_tile(const Target &target, Int pixels, Int channels,
                            const std::optional<ScaledBlocks> &scaled, bool evenly_spaced);

/// The bytes of later weights that each tile of a strip fetches for each row of `row_floats` that it uses.
Int ahead_bytes(const Grid &grid, Int tiles, Int row_floats);

/// The heights of the tiles that share `pixels` evenly, with at most `rows` each.
std::vector<Int> tile_heights(Int pixels, Int rows);

} // namespace ingot
