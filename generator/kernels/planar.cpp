// Plans the kernels for planar images, templates/planar_*.h.

#include "kernels/conv_problem.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

constexpr double line_cycles = 50; ///< to begin and finish one

/// A launch with `source` and `out`, a planar_output. It has tiles if it needs them, or `always`.
Launch planar_launch(KernelContext &context, const Step &step, const std::string &kernel,
                     const std::string &summary, const Shape &out, bool always)
{
    Launch launch{kernel,
                  summary + "; planar",
                  {{"source", View{step.sources[0]}},
                   {"out.result", View{step.result}},
                   {"out.channels", out.channels()},
                   {"out.height", out.height()},
                   {"out.width", out.width()}}};
    if (always || !step.after.empty()) {
        const Chain chain = context.chain(step.after, out.pixels());
        launch.fields.insert(launch.fields.end(),
                             {{"out.operands", chain.operands},
                              {"out.tiles", elementwise_tiles(context, chain, 1, out.width())}});
    }
    return launch;
}

Grid divide_lines(const KernelContext &context, const Shape &out, Int vectors_in_line)
{
    const Int lines = out.channels() * out.height();
    return divide(context, {.units = lines,
                            .cycles = real(lines) * (line_cycles + real(vectors_in_line)),
                            .can_merge_images = true});
}

/// Whole vectors that hold each phase of a padded line, and what `outputs` outputs read of it.
Int phase_floats(const op::Window &x, Int inputs, Int outputs, Int lanes)
{
    return round_up(ceil_div(std::max(x.before + inputs, x.reach(outputs)), x.stride), lanes);
}

/// The `piece`s of templates/planar_resample.h that give one vector. A tap's index is its place in the
/// sum of lines, or -1 for the fill. Each piece takes from every lane one tap that lies in its reach.
std::vector<std::string> vector_pieces(op::Taps taps, Int lanes, Int last_offset)
{
    std::vector<std::string> pieces;
    taps.resize(lanes);
    for (;;) {
        Int offset = std::numeric_limits<Int>::max();
        for (const std::vector<op::Tap> &lane : taps)
            offset = lane.empty() ? offset : std::min(offset, lane.front().index);
        if (offset == std::numeric_limits<Int>::max())
            return pieces;
        offset = std::min(offset, last_offset);
        std::vector<Int> indices;
        std::vector<std::string> weights;
        for (std::vector<op::Tap> &lane : taps) {
            const bool reached = !lane.empty() && lane.front().index < (offset < 0 ? 0 : offset + lanes);
            const double weight = reached ? lane.front().weight : 1;
            indices.push_back(reached ? lane.front().index - offset : -1);
            weights.push_back(weight == 1 ? "1" : float_literal(static_cast<float>(weight)));
            lane.erase(lane.begin(), lane.begin() + (reached ? 1 : 0));
        }
        pieces.push_back(fmt::format("{{{}, {{{}}}, {{{}}}}}", offset, fmt::join(indices, ", "),
                                     fmt::join(weights, ", ")));
    }
}

/// One piece that gives the whole vector, if each lane is the fill or a copy, and all are in its reach.
std::optional<std::string> picking_piece(const op::Taps &taps, Int lanes, Int last_offset)
{
    Int offset = last_offset;
    for (const std::vector<op::Tap> &lane : taps) {
        if (lane.size() != 1 || lane.front().weight != 1)
            return std::nullopt;
        offset = lane.front().index < 0 ? offset : std::min(offset, lane.front().index);
    }
    std::vector<Int> indices;
    for (const std::vector<op::Tap> &lane : taps)
        indices.push_back(lane.front().index < 0 ? -1 : lane.front().index - offset);
    if (std::ranges::max(indices) >= lanes)
        return std::nullopt;
    return fmt::format("{{{}, {{{}}}, {{0}}}}", offset, fmt::join(indices, ", "));
}

/// The pieces of a whole line, and unless each vector is one pick, where each vector's begin.
struct LinePieces {
    std::vector<std::string> pieces;
    std::vector<size_t> starts = {0};

    bool only_picks() const { return starts.size() == 1; }
};

LinePieces line_pieces(const op::Taps &along, Int lanes, Int last_offset)
{
    std::vector<op::Taps> vectors;
    for (Int x = 0; x < std::ssize(along); x += lanes)
        vectors.emplace_back(along.begin() + x, along.begin() + std::min<Int>(x + lanes, std::ssize(along)));
    LinePieces picks, sums;
    for (const op::Taps &taps : vectors)
        if (const std::optional<std::string> pick = picking_piece(taps, lanes, last_offset))
            picks.pieces.push_back(*pick);
    if (picks.pieces.size() == vectors.size())
        return picks;
    for (const op::Taps &taps : vectors) {
        std::ranges::move(vector_pieces(taps, lanes, last_offset), std::back_inserter(sums.pieces));
        sums.starts.push_back(sums.pieces.size());
    }
    return sums;
}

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

Launch plan_planar_elementwise(KernelContext &context, const Step &step)
{
    const Shape &shape = context.result(step).shape;
    Launch launch = planar_launch(context, step, "planar_elementwise", "elementwise pass of " + shape.text(),
                                  {{shape.channels(), 1, shape.pixels()}}, true);
    launch.grid =
        divide(context, {.units = shape.channels(),
                         .panels = ceil_div(shape.pixels(), 4096),
                         .cycles = real(context.vectors(shape.elements()) * (5 + std::ssize(step.after))),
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

Launch plan_planar_resample(KernelContext &context, const Step &step, const op::Resample &layer)
{
    const Shape &in = context.source(step).shape, &out = context.result(step).shape;
    const Int lanes = context.target.lanes, pitch = round_up(in.width(), lanes);
    Int planes = 1;
    for (const std::vector<op::Tap> &taps : layer.x)
        planes = std::max(planes, taps.empty() ? 1 : taps.front().channel / out.channels() + 1);
    op::Taps along = layer.x;
    for (std::vector<op::Tap> &taps : along) {
        for (op::Tap &tap : taps)
            tap.index += tap.channel / out.channels() * pitch;
        if (taps.empty())
            taps.push_back({-1});
    }
    const LinePieces line =
        line_pieces(along, lanes, (planes - 1) * pitch + std::max<Int>(0, in.width() - lanes));

    Launch launch = planar_launch(context, step, "planar_resample",
                                  fmt::format("resampling, {} -> {}", in.text(), out.text()), out, false);
    launch.fields.insert(launch.fields.end(),
                         {{"y", tap_table(layer.y, in.width(), in.pixels())},
                          {"in_width", in.width()},
                          {"in_pixels", in.pixels()},
                          {"planes", planes},
                          {"plane_step", out.channels() * in.pixels()},
                          {"starts", fmt::format("(const int32_t[]){{{}}}", fmt::join(line.starts, ", "))},
                          {"pieces", fmt::format("(const piece[]){{{}}}", fmt::join(line.pieces, ", "))},
                          {"fill", float_literal(layer.fill)}});
    if (line.only_picks()) {
        const bool fills = std::ranges::any_of(layer.x, &std::vector<op::Tap>::empty);
        launch.fields.push_back({"pick", Specialized{"pick_lines", fills ? "1" : "0"}});
    }
    launch.scratch_floats = planes * pitch;
    launch.reserve_scratch("spare", out.width());
    launch.grid = divide_lines(context, out, 2 * (planes * pitch / lanes + std::ssize(line.pieces)));
    return launch;
}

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
