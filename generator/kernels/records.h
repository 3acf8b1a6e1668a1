#pragma once

#include "target.h"

namespace ingot {

/// A `step_shape` of templates/quant_pair_sums.h.
struct StepKind {
    Int run = 0; ///< 0 for no steps
    Int below = 0, above = 0, of_largest = 0;

    bool operator==(const StepKind &) const = default;
};

/// How a quantized layer wants its inputs. Layers that agree can share them.
/// templates/quant_round.h describes the records.
struct RecordKind {
    Int most_images = 0;       ///< for which it does
    Int older_most_images = 0; ///< the same on an older core
    Int block = 0, span = 0, blocks = 0;
    Int digits = 0;        ///< 0 for floats
    bool ordered = false;  ///< whether only the parameters tell which input takes each place
    Int group_size = 0;    ///< for GPTQ
    bool bfloat16 = false; ///< if it has no digits
    bool chained = false;  ///< whether a block's spans share one sum, as they do if each has several groups
    bool factored = false; ///< whether sums stay integers through a span, and starts are centred
    bool merged = false;   ///< whether an image's digits add up before they are scaled, and so are one row
    bool raised = false;   ///< whether sums become floats with no conversion; see RAISED_BITS
    StepKind steps;

    Int records_per_image() const { return std::max<Int>(digits, 1); }
    Int rows_per_image() const { return merged ? 1 : records_per_image(); }
    bool has_long_blocks() const { return block > 128; }
    bool operator==(const RecordKind &) const = default;
};

/// One kind, or one for few images and one for more.
std::vector<RecordKind> record_kinds(const Graph &graph, NodeId layer, const Target &target);

struct SumTable {
    Int group = 0, zero = 0;
    bool shifted = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm
    auto operator<=>(const SumTable &) const = default;
};

struct RecordLayout {
    RecordKind kind;
    std::map<SumTable, Int> table_offsets;
    Int steps = 0; ///< their offset, if it has any
    Int bytes = 0;

    Int most_rows() const { return kind.most_images * kind.rows_per_image(); }
    Int image_bytes() const { return kind.records_per_image() * bytes; }
    Int row_records() const { return kind.records_per_image() / kind.rows_per_image(); }
    Int row_bytes() const { return row_records() * bytes; }
    /// For one image.
    Int floats() const { return kind.blocks * image_bytes() / float_bytes; }
};

/// Records that serve all these layers, which want the same kinds.
std::vector<RecordLayout> record_layouts(const Graph &graph, const std::vector<NodeId> &layers,
                                         const Target &target);

/// Where this layer finds things in these records, as a `record_map` of templates/quant_group.h.
std::string record_map(const Graph &graph, NodeId layer, const Target &target, const RecordLayout &records);

} // namespace ingot
