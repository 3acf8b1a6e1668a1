// Plans templates/quant_round.h and templates/quant.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"
#include "kernels/quant_weights.h"
#include "kernels/records.h"

#include <functional>

namespace ingot {
namespace {

constexpr Int panel_vectors = 2;    // PANEL_VECTORS in templates/formats/cpu.h
constexpr Int most_quant_rows = 12; // MOST_QUANT_ROWS in templates/quant_product.h

/// More rows would push their records and sums out of the caches, and fewer would spend too much on
/// unpacking.
constexpr Int rows_together = 144;

/// A thread with images of its own reads all the weights, and needs this many to hide that. With fewer, bits
/// could also follow the number of threads; see quant_tile_height() in templates/quant.h.
constexpr Int least_group_images = 16;

/// Such a thread has only this many tasks, because the thief of one must first round those images again.
constexpr Int own_images_tasks = 4;

/// A band that takes less time than this much of the weights is not worth taking from another core.
constexpr Int least_band_bytes = 48 << 10;

/// The step that writes these records, which comes shortly before their readers.
const Step &rounding_of(const Step &reader, TensorId records)
{
    const Step *step = &reader;
    while (step->result != records)
        step--;
    return *step;
}

std::string format_literal(const QuantWeights &weights) { return "(format)" + weights.format; }

/// The heights of a `multiplier_set` in templates/quant.h.
struct Heights {
    Int fastest = 0, tallest = 0;
};

struct Tiling {
    Heights packed, unpacked;   ///< tiles that decode the weights in registers, and those that do not
    Int packed_rows = 0;        ///< up to which every tile is packed
    bool first_unpacks = false; ///< past that, a packed tile keeps what it decodes for the others
};

Tiling tile_floats(const Format &format, const Target &target, Int most_rows)
{
    const Int tall =
        std::min({(target.registers - panel_vectors - 1) / panel_vectors, most_quant_rows, most_rows});
    if (format.has_codes()) // making floats of them in registers gains too little to be worth more functions
        return {{}, {tall, tall}, 0};
    return {{tall, tall}, {tall, tall}, tall == most_quant_rows ? most_rows : tall};
}

Tiling tile_integers(const Format &format, const RecordKind &kind, const Target &target, Int most_rows)
{
    const Int tall = std::min({target.dot_registers / panel_vectors, most_quant_rows, most_rows});
    if (target.int8_rate < 1) // emulated dot products dwarf the decoding
        return {{}, {tall, tall}, 0};
    const Int packed = std::max(tall, kind.digits);
    if (format.tables > 1) // stores would keep its quads from sharing their lookups
        return {{packed, packed}, {tall, tall}, packed};
    // One more row fills every register, and a second keeps a few float sums in memory. That is a little
    // slower, but not as slow as another tile.
    const bool stretches = 2 * (packed + 2) * panel_vectors <= target.registers && target.int8_rate >= 4;
    const Heights heights{packed, stretches ? std::min(most_rows, packed + 2) : packed};
    // Long blocks are dear to decode again, but a row or two would make a slow tile of their own. Narrow
    // codes gain the least from unpacking, whose stores are as many for any width.
    // Where the products take every vector pipe, fifth bits and tables of levels are dear too.
    const bool dear =
        target.int8_rate < 4 && format.family == Family::Gguf && format.bits < 8 && format.most > 15;
    if (kind.has_long_blocks() || dear)
        return {heights, {tall, tall}, packed + packed / 3 + (stretches && format.bits <= 4 ? 2 : 0), true};
    return {heights, {}, most_rows};
}

/// The most rows for which a line of weights takes four products. Narrow codes take too long to decode.
Int light_rows(const Format &format, const RecordKind &kind)
{
    const Int lane_inputs = kind.digits > 0 ? 4 : kind.bfloat16 ? 2 : 1;
    return format.bits < 4 ? 0 : 4 * lane_inputs * format.bits / 32;
}

void add_tiles(std::vector<Field> &fields, const std::string &name, Heights heights,
               const std::function<Specialized(Int)> &multiply)
{
    fields.insert(fields.end(), {{name + ".rows", heights.fastest}, {name + ".most_rows", heights.tallest}});
    for (Int rows = heights.tallest; rows > 0; rows--)
        fields.push_back({fmt::format("{}.multiply[{}]", name, rows), multiply(rows)});
}

/// Chooses the tile functions, and the chunk of a panel that they all take while it is in L1.
void plan_products(Launch &launch, const KernelContext &context, const Step &step,
                   const RecordLayout &records, const QuantWeights &weights)
{
    const Format &format = *std::get<op::QuantizedLinear>(context.graph[step.node].operation).format;
    const RecordKind &kind = records.kind;
    const bool integers = kind.digits > 0;
    const Int most_rows = context.graph.config.most_images() * kind.rows_per_image();
    const Tiling tiling = integers ? tile_integers(format, kind, context.target, most_rows)
                                   : tile_floats(format, context.target, most_rows);
    const std::string arguments =
        integers ? fmt::format("{}, (record_map){{{}, {}, {}}}", format_literal(weights), kind.span,
                               records.bytes, records.table_offsets.at(sum_table(context.graph, step.node)))
                 : format_literal(weights);
    const auto multiply = [&](Int rows, const char *source) {
        return Specialized{integers ? "multiply_codes" : "multiply_floats",
                           fmt::format("{}, {}, {}", rows, arguments, source)};
    };

    std::vector<Field> &fields = launch.fields;
    fields.push_back({"packed_rows", tiling.packed_rows});
    fields.push_back({"light_rows", light_rows(format, kind)});
    add_tiles(fields, "packed", tiling.packed,
              [&](Int rows) { return multiply(rows, kind.bfloat16 ? "IN_PAIRS" : "PACKED"); });
    const bool unpacks = most_rows > tiling.packed_rows;
    if (unpacks) {
        add_tiles(fields, "unpacked", tiling.unpacked, [&](Int rows) { return multiply(rows, "UNPACKED"); });
        const Int rows = tiling.first_unpacks ? tiling.packed.fastest : 0;
        fields.push_back({"unpack", rows > 0 ? multiply(rows, "UNPACKING")
                                             : Specialized{integers ? "unpack_codes" : "unpack_floats",
                                                           format_literal(weights)}});
        fields.push_back({"unpack_rows", rows});
    }

    // Unpacked codes take a byte each, and their scales up to half as much again.
    const Int block_bytes = unpacks
                                ? kind.block * panel_vectors * context.target.lanes * (integers ? 3 : 8) / 2
                                : weights.bytes / (weights.panels * kind.blocks);
    const Int chunk_blocks =
        even_piece(kind.blocks, std::max<Int>(1, context.target.caches.l1 / 2 / block_bytes));
    fields.push_back({"chunk_blocks", chunk_blocks});
    launch.reserve_scratch("unpacked_chunk", unpacks ? chunk_blocks * block_bytes / float_bytes : 0);
}

/// Bands merge, so they can be short enough to even out the threads at the end of a pass.
Grid divide_panels(const KernelContext &context, const QuantWeights &weights)
{
    Grid grid = divide(
        context, {.panels = weights.panels, .cycles = real(weights.bytes) / machine::memory_bytes_per_cycle});
    grid.merges_bands = true;
    for (size_t tier = 1; tier < tiers; tier++) {
        const Int threads = Int{1} << tier;
        const Int bands_each = std::max<Int>(1, weights.bytes / least_band_bytes / threads);
        if (grid.bands[tier] >= threads)
            grid.bands[tier] = std::min(bands_each * threads, weights.panels);
    }
    return grid;
}

} // namespace

Launch plan_round(KernelContext &context, const Step &step)
{
    const RecordLayout records = record_layout(context.graph, step.served, context.target);
    const RecordKind &kind = records.kind;
    const QuantWeights &weights = reserve_quant_header(context, step.node);
    std::vector<std::string> tables;
    Int least_group = kind.span;
    for (const auto &[table, offset] : records.table_offsets) {
        tables.push_back(fmt::format("{{{}, {}, {}, {:d}}}", offset, table.group, table.zero, table.shifted));
        least_group = std::min(least_group, table.group);
    }
    const std::string shape =
        fmt::format("(record_shape){{{}, {}, {}, {:d}, {}, {}, {}, {{{}}}}}", kind.block, kind.span,
                    kind.digits, kind.chained, records.bytes, tables.size(), least_group,
                    tables.empty() ? "{0}" : fmt::format("{}", fmt::join(tables, ", ")));
    const Int inputs = context.source(step).shape.elements();
    const Int images = context.graph.config.most_images();
    Grid grid =
        divide(context, {.panels = kind.blocks,
                         .cycles = real(6 * context.vectors(inputs) * kind.rows_per_image() * images)});
    grid.images = images;
    // Records that another thread made are slow to read, so there are no small tasks to steal.
    grid.few_bands = true;
    return {"quant_round",
            kind.bfloat16      ? fmt::format("rounding of {} inputs to bfloat16", inputs)
            : kind.digits == 0 ? fmt::format("copy of {} inputs into blocks", inputs)
                               : fmt::format("rounding of {} inputs to {} in spans of {}", inputs,
                                             kind.digits == 1 ? "int8" : "three int8 digits", kind.span),
            {{"source", View{step.sources[0]}},
             {"result", View{step.result}},
             {"inputs", inputs},
             {"blocks", kind.blocks},
             {"block", kind.block},
             {"record_bytes", records.bytes},
             {"digits", kind.rows_per_image()},
             {"header", weights.header},
             {"order", weights.order},
             {"round", Specialized{"round_blocks", shape}}},
            grid,
            context.target.lanes * kind.block};
}

Launch plan_quantized(KernelContext &context, const Step &step, const op::QuantizedLinear &layer)
{
    const Step &rounding = rounding_of(step, step.sources.back());
    const RecordLayout records = record_layout(context.graph, rounding.served, context.target);
    const RecordKind &kind = records.kind;
    const Chain chain = context.chain(step.after);
    const QuantWeights &weights = pack_quant_weights(context, step.node, rounding.node, panel_vectors);
    const Int images = context.graph.config.most_images();
    const Int inputs = context.graph.input_of(context.graph[step.node]).shape.elements();
    const Int channels = panel_vectors * context.target.lanes;

    const Int room =
        std::max(context.target.caches.l2, context.target.caches.l3 / 8); // for weights that are used again
    const Int images_together = std::min(images, rows_together / kind.rows_per_image());

    Launch launch{"quant",
                  fmt::format("{} linear, {} -> {}; {} in panels of {}", layer.format->name, inputs,
                              layer.channels,
                              kind.bfloat16      ? "bfloat16 products"
                              : kind.digits == 0 ? "float products"
                              : layer.int8()     ? "int8 products"
                                                 : "float as three int8 digits",
                              channels),
                  {{"weights", weights.initializer},
                   {"records", View{step.sources.front()}},
                   {"sibling_records", View{step.sources.back()}},
                   {"result", View{step.result}},
                   {"operands", chain.operands},
                   {"digits", kind.rows_per_image()},
                   {"record_bytes", records.bytes},
                   {"panels_together", ceil_div(room * weights.panels, weights.bytes)},
                   {"images_together", images_together},
                   {"plain", Int{step.after.empty() && kind.rows_per_image() == 1}},
                   {"tiles", chain.tiles({"quant_fill", std::to_string(kind.rows_per_image())},
                                         {std::min<Int>(images, 4), 1}, channels, layer.channels)}}};
    launch.scratch_floats = images_together * kind.rows_per_image() * channels;
    plan_products(launch, context, step, records, weights);
    launch.flops = 2 * real(inputs) * real(layer.channels);
    launch.float_share = kind.digits > 0 ? real(kind.digits) / context.target.int8_rate
                         : kind.bfloat16 ? 0.5
                                         : 1;
    launch.grid = divide_panels(context, weights);
    launch.grid.images = images;
    if (context.schedule.tensors[rounding.result].per_thread) {
        launch.grid.images = images_together;
        launch.grid.least_images = least_group_images;
        launch.grid.thread_tasks = own_images_tasks;
        Launch &rounder = context.program.inference.at(&rounding - context.schedule.steps.data());
        if (rounding.node == step.node)
            rounder.fields.push_back({"next", weights.initializer});
    }

    Launch decompress{"quant_decompress",
                      "",
                      {{"weights", weights.initializer},
                       {"unpack", Specialized{"unpack_floats", format_literal(weights)}}}};
    decompress.node = step.node;
    context.program.exports.push_back(decompress);
    return launch;
}

} // namespace ingot
