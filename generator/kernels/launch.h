#pragma once

#include "kernels/toom_cook.h"
#include "passes/schedule.h"

#include <array>
#include <set>

namespace ingot {

/// The number of team sizes that each step is divided for: up to 1, 2, 4, ... threads.
constexpr size_t tiers = 7;

constexpr Int floats_per_pointer = 2;

/// See `grid` in runtime/program.h.
struct Grid {
    Int images = 1;
    std::optional<Int> least_images; ///< if fewer than `images`
    std::array<Int, tiers> strips = {1, 1, 1, 1, 1, 1, 1};
    std::array<Int, tiers> bands = {1, 1, 1, 1, 1, 1, 1};
    bool few_bands = false, merges_bands = false;
    Int thread_tasks = 0;
    Int most_bands = 0;
    double image_bands = 0;
    Int phased_tier = 0;
    Int phase_units = 0; ///< the pieces that threads share in the longest phase
    Int shared_floats = 0;
};

/// A tensor, whose address plan_memory() has yet to give, or else one value a channel in the constants.
struct View {
    std::optional<TensorId> tensor;
    Int constant = 0;
};

/// One statement of a tile function: function(t, ROWS, CHANNELS, arguments).
struct TileCall {
    std::string function;
    std::string arguments;
};

/// See `tile_set` in templates/tile.h.
struct TileSet {
    std::vector<TileCall> calls; ///< all but the store
    std::vector<Int> heights;    ///< the tallest first
    Int channels = 0;
    Int total_channels = 0; ///< those left over make a narrow tile
};

/// A function of `work` alone, which calls function(work, arguments) with constant arguments.
struct Specialized {
    std::string function;
    std::string arguments;
};

/// A member of a kernel's layer struct. A string is C.
struct Field {
    std::string name;
    std::variant<Int, std::string, View, std::vector<View>, TileSet, Specialized> value;
};

/// A kernel with every decision made. The kernel is templates/<kernel>.h, which defines the struct
/// <kernel>_layer and the function <kernel>_task.
struct Launch {
    std::string kernel;
    std::string summary;
    std::vector<Field> fields;
    Grid grid;
    Int scratch_floats = 0;
    double flops = 0;       ///< that it performs for one image
    double float_share = 1; ///< of the time that those would take in float32, at best
    bool joined = false;
    std::optional<Int> pipe_buffer; ///< in scratch memory, if the result is a pipe
    NodeId node = 0;
    Int weight_bytes = 0;

    /// Adds room, on a cache line, and a field with its offset.
    void reserve_scratch(const char *field, Int floats)
    {
        const Int offset = round_up(scratch_floats, cache_line_floats);
        fields.push_back({field, offset});
        scratch_floats = offset + floats;
    }
};

struct Program {
    std::vector<Launch> packing;             ///< run by NetCreate
    std::vector<Launch> inference;           ///< one for each step of the schedule
    std::vector<Launch> exports;             ///< one for each quantized layer, which it decompresses
    size_t lead_steps = 0;                   ///< of inference, which take a batch one image at a time
    bool int16 = false;                      ///< whether any step needs templates/int16.h
    bool crossed = false;                    ///< or templates/crossed.h
    std::set<std::string> formats;           ///< files of templates/formats/
    std::vector<Matrix> transforms;          ///< by id; see templates/transform.h
    std::map<TensorId, Int> scratch_offsets; ///< of the tensors that are `per_thread`
    Int constant_floats = 0;

    Int constant_bytes() const { return constant_floats * float_bytes; }
};

} // namespace ingot
