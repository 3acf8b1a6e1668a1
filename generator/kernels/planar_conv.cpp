// Plans templates/planar_conv.h and templates/planar_depthwise.h.

#include "kernels/conv_problem.h"
#include "kernels/kernels.h"
#include "kernels/planar.h"

namespace ingot {
namespace {

/// Staging pays for each line of each channel. Where outputs and inputs correspond one to one, lines can be
/// joined.
ConvProblem with_longer_lines(ConvProblem p, const Target &target)
{
    if (!p.is_pointwise())
        return p;
    const Int line_bytes = p.group_inputs() * p.in.width() * float_bytes;
    Int lines = std::clamp<Int>(std::min(target.caches.l2 / 4 / line_bytes, 16 * target.lanes / p.in.width()),
                                1, p.in.height());
    while (p.in.height() % lines != 0)
        lines--;
    for (Shape *shape : {&p.in, &p.out})
        *shape = {{shape->channels(), shape->height() / lines, shape->width() * lines}};
    return p;
}

/// Packs the filters into panels of `outputs`, and gives the fields that describe them and their window.
std::vector<Field> planar_filter_fields(KernelContext &context, const Step &step, const ConvProblem &p,
                                        Int outputs)
{
    const op::Conv &conv = p.conv;
    const Panels panels{conv.groups, p.group_outputs(), outputs, p.depth()};
    const Field layout = panels.reserve(context);
    pack_filters(context, step, p, layout, panels, {conv.x.size, p.group_inputs() * conv.x.size, 1});
    return {{"y", axis_initializer(conv.y, p.in.height(), p.out.height())},
            {"x", axis_initializer(conv.x, p.in.width(), p.out.width())},
            layout};
}

Launch plan_planar_depthwise(KernelContext &context, const Step &step, const ConvProblem &p)
{
    const op::Window &y = p.conv.y, &x = p.conv.x;
    const Int lanes = context.target.lanes, sums = std::min<Int>(24, context.target.registers - y.size - 1);
    const Int rows = even_piece(p.out.height(), std::min<Int>(6, sums));
    const Int tile = lanes * even_piece(context.vectors(p.out.width()), std::min<Int>(8, sums / rows));
    const Int lead = round_up(x.before, lanes);
    const Int pitch =
        lead + round_up(std::max(p.in.width(), x.reach(round_up(p.out.width(), tile)) - x.before), lanes);

    Launch launch = planar_launch(context, step, "planar_depthwise", p.text(), p.out, false);
    std::ranges::move(planar_filter_fields(context, step, p, 1), std::back_inserter(launch.fields));
    launch.fields.insert(
        launch.fields.end(),
        {{"rows", rows},
         {"lead", lead},
         {"pitch", pitch},
         {"filter", Specialized{"planar_filter", fmt::format("{}, {}, {}", rows, tile, y.size)}}});
    launch.flops = 2 * real(p.out.elements()) * real(p.depth());
    launch.scratch_floats = y.reach(rows) * pitch;
    launch.reserve_scratch("spare", rows * p.out.width());
    launch.grid = divide(context, {.units = p.out.channels() * ceil_div(p.out.height(), rows),
                                   .cycles = real(p.out.channels() * p.out.height()) *
                                             real(context.vectors(p.out.width()) * (p.depth() / 2 + 4)),
                                   .can_merge_images = true});
    return launch;
}

} // namespace

bool fits_planar_depthwise(const Step &step, const op::Conv &conv, const Shape &in, const Target &target)
{
    return conv.groups == in.channels() && conv.groups == conv.channels && step.before.empty() &&
           conv.y.stride == 1 && conv.x.stride == 1 && conv.y.dilation == 1 &&
           conv.y.size + 4 < target.registers && conv.y.size <= 15;
}

Launch plan_planar_conv(KernelContext &context, const Step &step, const op::Conv &conv)
{
    const ConvProblem given{conv, context.source(step).shape, context.result(step).shape};
    if (fits_planar_depthwise(step, conv, given.in, context.target))
        return plan_planar_depthwise(context, step, given);
    const ConvProblem p = with_longer_lines(given, context.target);
    const Int lanes = context.target.lanes, inputs = p.group_inputs();
    const Int outputs = even_piece(p.group_outputs(), std::min<Int>(4, lanes)); // in a panel
    const Int most_vectors = std::min<Int>(8, (context.target.registers - outputs - 1) / (outputs + 1));
    const Int tile = lanes * even_piece(context.vectors(p.out.width()), most_vectors);
    const Int line = round_up(p.out.width(), tile), phase = phase_floats(conv.x, p.in.width(), line, lanes);

    Launch launch = planar_launch(context, step, "planar_conv", given.text(), p.out, true);
    if (!step.before.empty()) {
        const Chain chain = context.chain(step.before, p.in.pixels());
        launch.fields.insert(launch.fields.end(),
                             {{"before_operands", chain.operands},
                              {"before", elementwise_tiles(context, chain, 1, p.in.width())}});
    }
    std::ranges::move(planar_filter_fields(context, step, p, outputs), std::back_inserter(launch.fields));
    launch.fields.insert(
        launch.fields.end(),
        {{"group_inputs", inputs},
         {"line_floats", line},
         {"phase_floats", phase},
         {"distant_result", context.is_distant(step.result) ? 1 : 0},
         {"multiply", Specialized{"planar_multiply", fmt::format("{}, {}", outputs, tile)}}});
    launch.flops = 2 * real(p.out.elements()) * real(p.depth());

    const Int staged_floats = inputs * conv.x.stride * phase; // for a line of the input
    const Int room = context.target.caches.l2 / 2 / float_bytes / staged_floats;
    launch.grid = divide(context, {.units = p.out.height(),
                                   .panels = conv.groups,
                                   .cycles = real(p.out.height() * conv.groups * line / lanes) *
                                             real(p.depth() * (p.group_outputs() + 1) + 8 * inputs) / 2,
                                   .most_units = std::max(2 * conv.y.extent(), room) / conv.y.stride + 1,
                                   .halo_bytes = real(conv.y.extent() * staged_floats * float_bytes)});
    launch.scratch_floats = conv.x.stride * (phase + 1);
    launch.reserve_scratch("staged",
                           staged_floats *
                               conv.y.reach(ceil_div(p.out.height(), std::ranges::min(launch.grid.strips))));
    launch.reserve_scratch("offsets", floats_per_pointer * p.depth());
    launch.reserve_scratch("lines", outputs * line);
    return launch;
}

} // namespace ingot
