// Kernels that have no weights and pass over their input once.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

/// The cycles to move a tensor through a core once.
double stream_cycles(const Tensor &tensor)
{
    return real(tensor.shape.elements() * float_bytes) / machine::l3_bytes_per_cycle;
}

std::vector<Field> rows_to_rows(const Step &step, Int pixels, Int channels)
{
    return {{"source", View{step.sources[0]}},
            {"result", View{step.result}},
            {"pixels", pixels},
            {"channels", channels}};
}

/// Bands would cut rows into pieces, which stream badly, so only long rows have them.
Int band_limit(Int channels, Int width) { return std::max<Int>(1, channels / std::max<Int>(width, 512)); }

} // namespace

TileSet elementwise_tiles(const KernelContext &context, const Chain &chain, Int rows, Int channels)
{
    const Int cells = context.target.registers / 4;
    const Int vectors = std::min(context.vectors(channels), rows > 1 ? cells / 2 : cells);
    return chain.tiles({"elementwise_fill"}, {std::min(cells / vectors, rows), 1},
                       vectors * context.target.lanes, channels);
}

Launch plan_elementwise(KernelContext &context, const Step &step)
{
    const Tensor &result = context.result(step);
    const Chain chain = context.chain(step.after);
    const TileSet tiles = elementwise_tiles(context, chain, result.rows(), result.channels());
    Launch launch{
        "elementwise",
        fmt::format("{} of {}", step.after.empty() ? "copy" : "elementwise pass", result.shape.text()),
        rows_to_rows(step, result.rows(), result.channels())};
    launch.fields.insert(launch.fields.end(), {{"operands", chain.operands}, {"tiles", tiles}});
    launch.grid = divide(context, {.units = ceil_div(result.rows(), tiles.heights.front()),
                                   .panels = band_limit(result.channels(), tiles.channels),
                                   .cycles = stream_cycles(result) * real(2 + std::ssize(step.after)),
                                   .input_bytes = real(result.shape.elements() * float_bytes),
                                   .can_merge_images = !chain.by_image});
    return launch;
}

Launch plan_softmax(KernelContext &context, const Step &step, const op::Softmax &layer)
{
    const Tensor &result = context.result(step);
    const Int length = layer.along_lines ? result.shape.sizes.back() : result.channels();
    const Int count = result.shape.elements() / length;
    Launch launch{
        "softmax",
        fmt::format("softmax of {}{}", layer.along_lines ? "the lines of " : "", result.shape.text()),
        rows_to_rows(step, count, length)};
    launch.fields.insert(launch.fields.end(),
                         {{"of_lines", layer.along_lines ? 1 : 0}, {"logarithm", layer.log ? 1 : 0}});
    launch.grid = divide(context, {.units = count,
                                   .cycles = real(count * (40 + 12 * context.vectors(length))),
                                   .can_merge_images = true});
    return launch;
}

std::string pool_text(const op::Pooling &pool, const Shape &in, const Shape &out)
{
    return fmt::format("{}x{} {} pooling, {} -> {}", pool.y.size, pool.x.size,
                       pool.maximum ? "maximum" : "average", in.text(), out.text());
}

std::vector<Field> pool_window_fields(const op::Pooling &pool, const Shape &in, const Shape &out)
{
    return {{"y", axis_initializer(pool.y, in.height(), out.height())},
            {"x", axis_initializer(pool.x, in.width(), out.width())},
            {"padded_height", pool.count_padding ? in.height() + pool.y.before + pool.y.after : 0},
            {"padded_width", pool.count_padding ? in.width() + pool.x.before + pool.x.after : 0}};
}

Launch plan_pool(KernelContext &context, const Step &step, const op::Pooling &pool)
{
    const Shape &in = context.source(step).shape;
    const Shape &out = context.result(step).shape;
    const Chain chain = context.chain(step.after);
    // Windows that are a step apart share their columns, of which a tile then holds several.
    const bool shares =
        pool.x.stride * pool.x.dilation == 1 && pool.x.size > 1 && pool.x.size <= 5 && out.width() > 4;
    const Int rows = shares ? 4 : 1, registers = context.target.registers;
    const Int width =
        (shares ? registers * 3 / 4 / (rows + pool.x.size - 1) : registers / 4) * context.target.lanes;
    const Int taps = out.pixels() * context.vectors(out.channels()) * pool.y.size * pool.x.size;
    Launch launch{"pool", pool_text(pool, in, out), pool_window_fields(pool, in, out)};
    launch.fields.insert(launch.fields.end(),
                         {{"source", View{step.sources[0]}},
                          {"result", View{step.result}},
                          {"operands", chain.operands},
                          {"channels", out.channels()},
                          {"tiles", chain.tiles({"pool_fill", fmt::format("{}, {}", shares ? pool.x.size : 0,
                                                                          pool_reduction(pool))},
                                                {rows, 1}, width, out.channels())}});
    launch.grid = divide(context, {.units = out.height(),
                                   .panels = out.height() > 1 ? 1 : ceil_div(out.channels(), width),
                                   .cycles = stream_cycles(context.source(step)) + real(taps),
                                   .can_merge_images = true});
    return launch;
}

} // namespace ingot
