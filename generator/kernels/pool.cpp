// Plans templates/pool.h and templates/planar_pool.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"
#include "kernels/planar.h"

namespace ingot {
namespace {

/// A `reduction` of templates/shuffle.h.
std::string pool_reduction(const op::Pooling &pool) { return pool.maximum ? "BY_MAX" : "BY_SUM"; }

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

} // namespace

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
                                   .cycles = machine::stream_cycles(in.elements()) + real(taps),
                                   .can_merge_images = true});
    return launch;
}

Launch plan_planar_pool(KernelContext &context, const Step &step, const op::Pooling &pool)
{
    const Shape &in = context.source(step).shape, &out = context.result(step).shape;
    const Int lanes = context.target.lanes, outputs = round_up(out.width(), lanes);
    const Int phase = pool.global ? 0 : phase_floats(pool.x, in.width(), outputs, lanes);
    Launch launch = planar_launch(context, step, "planar_pool", pool_text(pool, in, out), out, false);
    std::ranges::move(pool_window_fields(pool, in, out), std::back_inserter(launch.fields));
    launch.fields.insert(launch.fields.end(), {{"how", pool_reduction(pool)}, {"phase_floats", phase}});
    if (!pool.global) {
        launch.scratch_floats = pool.x.stride * (phase + 1);
        launch.reserve_scratch("phases", pool.x.stride * phase);
        launch.reserve_scratch("shares", outputs);
        launch.reserve_scratch("offsets", floats_per_pointer * pool.x.size);
    }
    launch.reserve_scratch("spare", outputs);
    launch.grid = divide_lines(context, out,
                               pool.y.size * context.vectors(in.width()) + (3 + pool.x.size) * phase / lanes);
    return launch;
}

} // namespace ingot
