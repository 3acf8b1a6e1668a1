// Plans templates/quant_round.h and templates/quant.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"
#include "kernels/quant_weights.h"
#include "kernels/records.h"

#include <functional>

namespace ingot {
namespace {

constexpr Int panel_vectors = 2;   // PANEL_VECTORS in templates/formats/cpu.h
constexpr Int most_tile_rows = 12; // MOST_QUANT_ROWS in templates/quant_product.h

/// A function that decodes in registers unrolls a block for all its rows. Past this many inputs times
/// rows times instructions a dot product, the processor fetches it more slowly than it could run it.
constexpr Int most_unrolled = 1024;

/// More rows would push their records and sums out of the caches, and fewer would spend too much on
/// unpacking.
constexpr Int rows_together = 144;

/// The step that writes these records, which comes shortly before their readers.
const Step &rounding_of(const Step &reader, TensorId records)
{
    const Step *step = &reader;
    while (step->result != records)
        step--;
    return *step;
}

/// A `multiplier_set` of templates/quant.h.
void add_tiles(std::vector<Field> &fields, const std::string &name, Int fastest, Int tallest,
               const std::function<Specialized(Int)> &multiply)
{
    fields.insert(fields.end(), {{name + ".rows", fastest}, {name + ".most_rows", tallest}});
    for (Int rows = tallest; rows > 0; rows--)
        fields.push_back({fmt::format("{}.multiply[{}]", name, rows), multiply(rows)});
}

/// Chooses the tile functions, and the chunk of a panel that they all take while it is in L1.
void plan_products(Launch &launch, const KernelContext &context, const Step &step,
                   const RecordLayout &records, const QuantWeights &weights)
{
    const std::string &format = weights.format;
    const RecordKind &kind = records.kind;
    const SumTable table = sum_table(context.graph, step.node);
    const bool integers = kind.digits > 0;
    const auto multiply = [&](Int rows, bool packed) {
        if (!integers)
            return Specialized{"multiply_floats", fmt::format("{}, {}, {:d}", rows, format, packed)};
        return Specialized{packed ? "multiply_packed" : "multiply_codes",
                           fmt::format("{}, {}, (record_map){{{}, {}, {}}}", rows, format, kind.span,
                                       records.bytes, records.table_offsets.at(table))};
    };
    const Int most_rows = context.graph.config.most_images() * kind.rows_per_image();
    const Int registers =
        integers ? context.target.dot_registers : context.target.registers - panel_vectors - 1;
    const Int tallest = std::min({registers / panel_vectors, most_tile_rows, most_rows});

    // Rows that fit one tile decode in registers. Where dot products are emulated, or codes must become
    // floats, that gains too little to be worth more functions.
    Int packed_tile = table.group == 1 ? tallest : 0;
    const Int dot_instructions = context.target.int8_rate >= 4 ? 1 : 2;
    if (integers && context.target.int8_rate >= 1)
        packed_tile =
            std::max(std::min(tallest, most_unrolled / (kind.block * dot_instructions)), kind.digits);
    // Short blocks with no codebook are so cheap to decode that every tile may do it, unless it is a low one
    // of floats.
    const bool cheap = (integers || tallest == most_tile_rows) && packed_tile >= tallest &&
                       kind.block <= 128 &&
                       std::get<op::QuantizedLinear>(context.graph[step.node].operation).format->tables == 1;
    const Int packed_rows = cheap ? most_rows : packed_tile;

    std::vector<Field> &fields = launch.fields;
    fields.push_back({"packed_rows", packed_rows});
    // One more row fills every register. That is a little slower, but not as slow as a second tile.
    const bool stretches = cheap && integers && context.target.int8_rate >= 4 && packed_tile < most_rows &&
                           2 * (packed_tile + 2) * panel_vectors <= context.target.registers;
    add_tiles(fields, "packed", packed_tile, packed_tile + (stretches ? 1 : 0),
              [&](Int rows) { return multiply(rows, true); });
    const bool unpacks = most_rows > packed_rows;
    if (unpacks) {
        add_tiles(fields, "unpacked", tallest, tallest, [&](Int rows) { return multiply(rows, false); });
        fields.push_back({"unpack", Specialized{integers ? "unpack_codes" : "unpack_floats", format}});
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
    const std::string shape = fmt::format(
        "(record_shape){{{}, {}, {}, {}, {}, {}, {{{}}}}}", kind.block, kind.span, kind.digits, records.bytes,
        tables.size(), least_group, tables.empty() ? "{0}" : fmt::format("{}", fmt::join(tables, ", ")));
    const Int inputs = context.source(step).shape.elements();
    // Records that another thread made are slow to read, so there are no small tasks to steal.
    Grid grid = divide(context, {.panels = kind.blocks,
                                 .cycles = real(6 * context.vectors(inputs) * kind.rows_per_image()),
                                 .can_merge_images = true});
    grid.one_each = true;
    return {"quant_round",
            kind.digits == 0 ? fmt::format("copy of {} inputs into blocks", inputs)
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
             {"cached", step.cached ? 1 : 0},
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
                              kind.digits == 0 ? "float products"
                              : layer.int8     ? "int8 products"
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
                   {"cached", step.cached ? 1 : 0},
                   {"tiles", chain.tiles({"quant_fill", std::to_string(kind.rows_per_image())},
                                         {std::min<Int>(images, 4), 1}, channels, layer.channels)}}};
    launch.scratch_floats = images_together * kind.rows_per_image() * channels;
    plan_products(launch, context, step, records, weights);
    launch.flops = 2 * real(inputs) * real(layer.channels);
    launch.float_share = kind.digits > 0 ? real(kind.digits) / context.target.int8_rate : 1;
    launch.grid = divide(
        context, {.panels = weights.panels, .cycles = real(weights.bytes) / machine::memory_bytes_per_cycle});
    launch.grid.images = images;

    Launch decompress{
        "quant_decompress",
        "",
        {{"weights", weights.initializer}, {"unpack", Specialized{"unpack_floats", weights.format}}}};
    decompress.node = step.node;
    context.program.exports.push_back(decompress);
    return launch;
}

} // namespace ingot
