// Plans templates/quant_round.h and templates/quant.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"
#include "kernels/quant_tiling.h"
#include "kernels/quant_weights.h"
#include "kernels/records.h"

#include <functional>
#include <ranges>

namespace ingot {
namespace {

/// More rows would push their records and sums out of the caches, and fewer would spend too much on
/// unpacking.
constexpr Int rows_together = 144;

/// Where records exceed L2, each chunk of them serves this many panels. More would crowd it with their sums.
constexpr Int panels_in_turn = 8;

/// A thread with images of its own reads all the weights, and needs this many to hide that. With fewer, bits
/// could also follow the number of threads; see quant_tile_height() in templates/quant.h.
constexpr Int least_group_images = 16;

/// The same where the weights become floats, which costs far more than copying another thread's images.
constexpr Int least_unpacking_images = 32;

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

std::string format_literal(const QuantWeights &weights, bool irregular = false)
{
    return "(format)" + (irregular ? weights.irregular_format : weights.format);
}

/// For a kernel that reads the weights as floats.
std::vector<Field> unpacking_fields(const QuantWeights &weights)
{
    std::vector<Field> fields{{"weights", weights.initializer},
                              {"unpack[0]", Specialized{"unpack_floats", format_literal(weights)}}};
    if (!weights.irregular_format.empty())
        fields.push_back({"unpack[1]", Specialized{"unpack_floats", format_literal(weights, true)}});
    return fields;
}

/// The most rows for which a line of weights takes four products. Narrow codes take too long to decode.
Int light_rows(const Format &format, const RecordKind &kind)
{
    const Int lane_inputs = kind.digits > 0 ? 4 : kind.bfloat16 ? 2 : 1;
    return format.bits < 4 ? 0 : 4 * lane_inputs * format.bits / 32;
}

Int images_together(const RecordKind &kind)
{
    return std::min(kind.most_images, rows_together / kind.records_per_image());
}

void add_tiles(std::vector<Field> &fields, const std::string &name, QuantTiling::Heights heights,
               const std::function<Specialized(Int)> &multiply)
{
    fields.insert(fields.end(), {{name + ".rows", heights.fastest}, {name + ".most_rows", heights.tallest}});
    for (Int rows = heights.tallest; rows > 0; rows--)
        fields.push_back({fmt::format("{}.multiply[{}]", name, rows), multiply(rows)});
}

/// Chooses the tile functions, and the chunk of a panel that they all take while it is in L1.
/// Returns the floats of scratch memory that the chunk needs.
Int plan_products(std::vector<Field> &fields, const KernelContext &context, const Step &step,
                  const RecordLayout &records, const QuantWeights &weights, bool irregular)
{
    const Format &format = *as_quantized(context.graph, step.node, context.target).format;
    const RecordKind &kind = records.kind;
    const bool integers = kind.digits > 0;
    const Int most_rows = records.most_rows();
    const QuantTiling tiling = tile_quantized(format, kind, context.target, most_rows, irregular);
    const std::string arguments =
        format_literal(weights) +
        (integers ? ", " + record_map(context.graph, step.node, context.target, records) : "");
    const auto multiply = [&](Int rows, const char *source) {
        return Specialized{integers ? "multiply_codes" : "multiply_floats",
                           fmt::format("{}, {}, {}", rows, arguments, source)};
    };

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
                                                           format_literal(weights, irregular)}});
        fields.push_back({"unpack_rows", rows});
    }

    // Unpacked codes take a byte each, and their scales up to half as much again.
    const Int block_bytes = unpacks
                                ? kind.block * panel_vectors * context.target.lanes * (integers ? 3 : 8) / 2
                                : weights.bytes / (weights.panels * kind.blocks);
    const Int chunk_blocks =
        even_piece(kind.blocks, std::max<Int>(1, context.target.caches.l1 / 2 / block_bytes));
    fields.push_back({"chunk_blocks", chunk_blocks});
    fields.push_back({"last_places", weight_blocks(context.graph, step.node, context.target).last_places});
    return unpacks ? chunk_blocks * block_bytes / float_bytes : 0;
}

/// The fields of a layer's methods, which `plan` gives for each kind of records.
void add_methods(Launch &launch, const std::string &name, const std::vector<RecordLayout> &layouts,
                 const std::function<std::vector<Field>(const RecordLayout &)> &plan)
{
    for (const auto &[index, records] : std::views::enumerate(layouts))
        for (const Field &field : plan(records))
            launch.fields.push_back({fmt::format("{}[{}].{}", name, index, field.name), field.value});
}

Field few_images(const std::vector<RecordLayout> &layouts)
{
    const RecordKind &few = layouts.front().kind;
    return {"few_images", fmt::format("{{{}, {}}}", few.most_images, few.older_most_images)};
}

std::string describe_methods(const std::vector<RecordLayout> &layouts,
                             std::string (&describe)(const RecordKind &))
{
    const RecordKind &few = layouts.front().kind;
    if (layouts.size() == 1)
        return describe(few);
    const std::string older = few.older_most_images < few.most_images
                                  ? fmt::format(" ({} on older cores)", few.older_most_images)
                                  : "";
    return fmt::format("{} for up to {} rows{}, then {}", describe(few), few.most_images, older,
                       describe(layouts.back().kind));
}

std::string describe_records(const RecordKind &kind)
{
    if (kind.digits == 0)
        return kind.bfloat16 ? "bfloat16" : "blocks of floats";
    return fmt::format("{} in spans of {}", kind.digits == 1 ? "int8" : "three int8 digits", kind.span);
}

std::string describe_products(const RecordKind &kind)
{
    if (kind.digits == 0)
        return kind.bfloat16 ? "bfloat16 products" : "float products";
    return kind.digits == 1 ? "int8 products" : "float as three int8 digits";
}

/// A `record_shape` of templates/quant_round.h.
std::string shape_literal(const RecordLayout &records)
{
    const RecordKind &kind = records.kind;
    std::vector<std::string> tables;
    Int least_group = kind.span;
    for (const auto &[table, offset] : records.table_offsets) {
        tables.push_back(fmt::format("{{{}, {}, {}, {:d}}}", offset, table.group, table.zero, table.shifted));
        if (!kind.factored || table.shifted)
            least_group = std::min(least_group, table.group);
    }
    return fmt::format(
        "(record_shape){{.block = {}, .span = {}, .digits = {}, .merged = {:d}, .chained = {:d}, .bytes = {}, .tables = {}, "
        ".steps = {{{}, {}, {}, {}, {}}}, .raised = {:d}, .factored = {:d}, .least_group = {}, .table = {{{}}}}}",
        kind.block, kind.span, kind.digits, kind.merged, kind.chained, records.bytes, tables.size(),
        records.steps, kind.steps.run, kind.steps.below, kind.steps.above, kind.steps.of_largest, kind.raised,
        kind.factored, least_group, tables.empty() ? "{0}" : fmt::format("{}", fmt::join(tables, ", ")));
}

/// Bands merge, so they can be short enough to even out the threads at the end of a pass. They follow the
/// time to read the weights, and for a batch also that of its arithmetic, which for one image is like so many
/// float operations.
Grid divide_panels(const KernelContext &context, const QuantWeights &weights, double flops)
{
    Grid grid = divide(
        context, {.panels = weights.panels, .cycles = real(weights.bytes) / machine::memory_bytes_per_cycle});
    grid.merges_bands = true;
    grid.most_bands = weights.panels;
    grid.image_bands =
        flops / 2 / real(context.target.lanes) / machine::multiplies_per_cycle / least_task_cycles;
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
    const std::vector<RecordLayout> layouts = record_layouts(context.graph, step.served, context.target);
    const RecordKind &kind = layouts.back().kind;
    const QuantWeights &weights = reserve_quant_header(context, step.node);
    const Int inputs = context.source(step).shape.elements();
    const Int images = context.graph.config.most_images();
    Grid grid =
        divide(context, {.panels = kind.blocks,
                         .cycles = real(6 * context.vectors(inputs) * kind.records_per_image() * images)});
    grid.images = images;
    // Records that another thread made are slow to read, so there are no small tasks to steal.
    grid.few_bands = true;
    Launch launch{"quant_round",
                  fmt::format("{} inputs to {}", inputs, describe_methods(layouts, describe_records)),
                  {{"source", View{step.sources[0]}},
                   {"result", View{step.result}},
                   {"inputs", inputs},
                   {"blocks", kind.blocks},
                   {"block", kind.block},
                   {"header", weights.header},
                   {"order", weights.order},
                   few_images(layouts)},
                  grid,
                  context.target.lanes * kind.block};
    add_methods(launch, "methods", layouts, [](const RecordLayout &records) {
        return std::vector<Field>{{"image_bytes", records.image_bytes()},
                                  {"round", Specialized{"round_blocks", shape_literal(records)}}};
    });
    return launch;
}

Launch plan_quantized(KernelContext &context, const Step &step, const op::QuantizedLinear &layer)
{
    const Step &rounding = rounding_of(step, step.sources.back());
    const std::vector<RecordLayout> layouts = record_layouts(context.graph, rounding.served, context.target);
    const RecordKind &kind = layouts.back().kind;
    const Chain chain = context.chain(step.after);
    const QuantWeights &weights = pack_quant_weights(context, step.node, panel_vectors);
    const Int inputs = context.graph.input_of(context.graph[step.node]).shape.elements();
    const Int channels = panel_vectors * context.target.lanes;
    const Int room =
        std::max(context.target.caches.l2, context.target.caches.l3 / 8); // for weights that are used again

    Launch launch{
        "quant",
        fmt::format("{} linear, {} -> {}; {} in panels of {}", layer.format->name, inputs, layer.channels,
                    describe_methods(layouts, describe_products), channels),
        {{"weights", weights.initializer},
         {"records", View{step.sources.front()}},
         {"sibling_records", View{step.sources.back()}},
         {"result", View{step.result}},
         {"operands", chain.operands},
         {"panels_together", round_up(ceil_div(room * weights.panels, weights.bytes), panels_in_turn)},
         few_images(layouts)}};
    const auto method = [&](bool irregular, const RecordLayout &records) {
        const Int digits = records.kind.rows_per_image(), images = images_together(records.kind);
        const Int cached_records = context.target.caches.l2 * 2 / 3 / records.row_bytes();
        const Int panels =
            images * digits * kind.blocks > cached_records ? std::min(panels_in_turn, weights.panels) : 1;
        const Int sums = round_up(panels * images * digits * channels, cache_line_floats);
        std::vector<Field> fields{
            {"digits", digits},
            {"row_digits", records.row_records()},
            {"row_bytes", records.row_bytes()},
            {"images_together", images},
            {"cached_records", cached_records},
            {"panels_in_turn", panels},
            {"unpacked_chunk", sums},
            {"plain", Int{step.after.empty() && digits == 1}},
            {"tiles", chain.tiles({"quant_fill", std::to_string(digits)}, {std::min<Int>(images, 4), 1},
                                  channels, layer.channels)}};
        launch.scratch_floats = std::max(
            launch.scratch_floats, sums + plan_products(fields, context, step, records, weights, irregular));
        return fields;
    };
    add_methods(launch, "methods", layouts, std::bind_front(method, false));
    if (!weights.irregular_format.empty())
        add_methods(launch, "irregular_methods", layouts, std::bind_front(method, true));
    launch.flops = 2 * real(inputs) * real(layer.channels);
    launch.float_share = kind.digits > 0 ? real(kind.digits) / context.target.int8_rate
                         : kind.bfloat16 ? 0.5
                                         : 1;
    launch.grid = divide_panels(context, weights, launch.flops * launch.float_share);
    launch.grid.images = kind.most_images;
    if (context.schedule.tensors[rounding.result].per_thread) {
        launch.grid.images = images_together(kind);
        // Nor may the choice of method follow the number of threads.
        launch.grid.least_images =
            layouts.size() > 1 ? std::max(least_unpacking_images, layouts.front().kind.most_images + 1)
                               : least_group_images;
        launch.grid.thread_tasks = own_images_tasks;
        Launch &rounder = context.program.inference.at(&rounding - context.schedule.steps.data());
        if (rounding.node == step.node)
            rounder.fields.push_back({"next", weights.initializer});
    }

    if (kind.ordered) {
        std::vector<Field> fields = unpacking_fields(weights);
        fields.push_back({"sibling_order",
                          rounding.node == step.node ? 0 : context.quant_weights.at(rounding.node).order});
        context.add_packing(step.node, "quant_order", fields, 1, kind.block * channels);
    }

    Launch decompress{"quant_decompress", "", unpacking_fields(weights)};
    decompress.node = step.node;
    context.program.exports.push_back(decompress);
    return launch;
}

} // namespace ingot
