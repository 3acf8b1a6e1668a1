#pragma once

#include "formats.h"
#include "kernels/records.h"

namespace ingot {

constexpr Int panel_vectors = 2; // PANEL_VECTORS in templates/formats/cpu.h

/// The tiles of a `quant_method` in templates/quant.h.
struct QuantTiling {
    struct Heights {
        Int fastest = 0, tallest = 0;
    };

    Heights packed, unpacked;   ///< tiles that decode the weights in registers, and those that do not
    Int packed_rows = 0;        ///< up to which every tile is packed
    bool first_unpacks = false; ///< past that, a packed tile keeps what it decodes for the others
};

/// `irregular` is for a codebook that the format's loose layout cannot spell out.
QuantTiling tile_quantized(const Format &format, const RecordKind &kind, const Target &target, Int most_rows,
                           bool irregular);

} // namespace ingot
