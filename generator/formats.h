#pragma once

#include "support/numbers.h"

#include <optional>
#include <string>

namespace ingot {

/// How a format's parameters are laid out upstream, which decides the layer's Params fields.
enum class Family { Gguf, Gptq, Quip };

/// How NetCreate repacks a layer. See `format` in templates/formats/block.h.
struct Blocking {
    Int block = 0, group = 0;
    Int head = 0, body = 0; ///< words of scales, and of codes
    Int span = 0;           ///< inputs that share a scale when they are rounded

    Int words() const { return head + body; }
};

/// A weight format. Its decoders and its repacker are in templates/formats/<file>.h.
struct Format {
    std::string name;
    std::string file;
    Family family;
    Int input_multiple, output_multiple;
    Int unit_bytes; ///< upstream, for `input_multiple` weights of a GGUF or QuIP# format
    int gguf_type;
    Int bits, zero, most;
    bool shifted;
    Blocking blocking; ///< for GPTQ and QuIP#, that of the smallest block
    Int tables = 1;    ///< that its codebook can need
    Int lift = 0;      ///< what a group's flag adds to its codes. It needs an odd zero

    /// Whether weights are small integers under shared scales, so that they have an integer dot product.
    bool has_codes() const { return blocking.group > 1; }
};

const std::vector<Format> &formats();

/// Why a layer of these sizes cannot have the format, if it cannot.
std::optional<std::string> misfit(const Format &format, Int inputs, Int outputs);

/// The blocks of one layer. A GPTQ group takes `padded_group` places in them.
struct BlockLayout : Blocking {
    Int blocks = 0;
    Int padded_group = 0;
    Int last_places = 0; ///< of the last block, before those that only pad it
};

/// `group_size` is the number of inputs where there are no groups.
BlockLayout block_layout(const Format &format, Int inputs, Int group_size);

/// GPTQ's GroupIndex with no act-order.
std::vector<int32_t> plain_group_index(Int inputs, Int group_size);

} // namespace ingot
