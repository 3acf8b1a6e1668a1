#pragma once

#include "target.h"

namespace ingot {

/// The operands of a convolution that multiplies in int16, or in float32 with crossed products.
/// See templates/scaled_blocks.h.
struct ScaledBlocks {
    enum class Kind { Int16, Crossed };

    ScaledBlocks(Kind kind, Int channels, const Target &target);

    bool int16() const { return kind == Kind::Int16; }

    /// Of the file in templates/, and the start of its functions' names.
    std::string name() const { return int16() ? "int16" : "crossed"; }

    Int blocks() const { return ceil_div(channels, block); }
    Int words() const { return round_up(channels, in_word * lanes) / in_word; }
    Int block_floats() const { return block / in_word + lanes; }
    Int pixel_floats() const { return words() + blocks() * lanes; }
    Int weight_rows() const { return words() + blocks() * tail; }

    /// What a dense tile does for one pixel and tap, in the time that it takes for a word.
    double steps() const { return real(words()) + (int16() ? 3 : 5) * real(blocks()); }

    /// To convert one pixel.
    double cycles() const
    {
        return (int16() ? 2 : 4.5) * real(ceil_div(channels, lanes)) + 8 * real(blocks());
    }

    /// A `scaled_blocks` that converts `operand`, which is "inputs" or "weights".
    std::string initializer(std::string_view operand) const;

    Kind kind;
    Int channels, lanes;
    Int in_word, tail, block;
    double rate;   ///< products in the time of a plain one
    Int gains = 0; ///< in the constants; see templates/gains_pack.h
};

} // namespace ingot
