// Plans the kernels that take rows to rows: templates/elementwise.h and templates/softmax.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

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
                                   .cycles = machine::stream_cycles(result.shape.elements()) *
                                             real(2 + std::ssize(step.after)),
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

} // namespace ingot
