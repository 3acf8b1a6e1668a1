#include "kernels/quant_tiling.h"

#include <algorithm>

namespace ingot {
namespace {

constexpr Int most_quant_rows = 12; // MOST_QUANT_ROWS in templates/quant_work.h

QuantTiling tile_floats(const Format &format, const Target &target, Int most_rows)
{
    const Int tall =
        std::min({(target.registers - panel_vectors - 1) / panel_vectors, most_quant_rows, most_rows});
    if (format.has_codes()) // making floats of them in registers gains too little to be worth more functions
        return {{}, {tall, tall}, 0};
    return {{tall, tall}, {tall, tall}, tall == most_quant_rows ? most_rows : tall};
}

/// A row or two of digits fill the registers. Stores among the products hold up all but the simplest
/// decoders.
QuantTiling tile_merged(const Format &format, Int tall, Int most_rows)
{
    const bool codebook = format.tables > 1, simple = !codebook && (format.bits == 2 || format.bits == 4);
    const QuantTiling::Heights heights{tall, std::min(tall + tall / 2, most_rows)};
    return {heights, heights, (codebook ? 1 : 2) * heights.tallest, simple};
}

/// Without VNNI, products take every vector pipe, and decoding cannot hide behind them.
QuantTiling tile_pair_sums(const Format &format, const RecordKind &kind, const Target &target, Int tall,
                           Int most_rows)
{
    const Int packed = std::max(tall, kind.digits);
    // Up to two rows more keep some sums in memory, which is not as slow as another tile.
    const Int stretched = std::max(packed, std::min(tall + tall / 4 * 2, most_rows));
    if (kind.factored)
        return {{packed, stretched}, {tall, tall}, stretched, true};
    if (format.family != Family::Gguf || format.bits == 8)
        return {{packed, stretched}, {}, most_rows};
    // With few registers a tile's float sums are in memory anyway, and unpacked codes leave room for a row
    // more. Plain nibbles gain the least from unpacking.
    const Int unpacked = kind.steps.run == 0 && target.registers <= 16 ? std::min(tall + 1, most_rows) : tall;
    return {{packed, stretched}, {unpacked, unpacked}, format.most > 15 ? stretched : 3 * packed, true};
}

QuantTiling tile_integers(const Format &format, const RecordKind &kind, const Target &target, Int most_rows,
                          bool irregular)
{
    const Int row_dots = panel_vectors * (kind.merged ? kind.digits : 1);
    const Int tall =
        std::clamp<Int>(target.dot_registers / row_dots, 1, std::min(most_quant_rows, most_rows));
    // Emulated dot products dwarf the decoding. Irregular codebooks are too rare to be worth more functions.
    if (target.int8_rate < 1 || irregular)
        return {{}, {tall, tall}, 0};
    if (kind.merged)
        return tile_merged(format, tall, most_rows);
    const Int packed = std::max(tall, kind.digits);
    if (format.tables > 1) // stores would keep its quads from sharing their lookups
        return {{packed, packed}, {tall, tall}, packed};
    if (target.pair_sums)
        return tile_pair_sums(format, kind, target, tall, most_rows);
    // One more row fills every register, and a second keeps a few float sums in memory. That is a little
    // slower, but not as slow as another tile.
    const bool stretches = 2 * (packed + 2) * panel_vectors <= target.registers && target.int8_rate >= 4;
    const QuantTiling::Heights heights{packed, stretches ? std::min(most_rows, packed + 2) : packed};
    // Long blocks are dear to decode again, but a row or two would make a slow tile of their own. Narrow
    // codes gain the least from unpacking, whose stores are as many for any width.
    if (kind.has_long_blocks())
        return {heights, {tall, tall}, packed + packed / 3 + (stretches && format.bits <= 4 ? 2 : 0), true};
    return {heights, {}, most_rows};
}

} // namespace

QuantTiling tile_quantized(const Format &format, const RecordKind &kind, const Target &target, Int most_rows,
                           bool irregular)
{
    return kind.digits > 0 ? tile_integers(format, kind, target, most_rows, irregular)
                           : tile_floats(format, target, most_rows);
}

} // namespace ingot
