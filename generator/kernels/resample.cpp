// Plans templates/resample.h and templates/planar_resample.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "kernels/planar.h"

namespace ingot {
namespace {

/// A `tap_table` of templates/taps.h, for inputs and channels that lie so many floats apart.
std::string tap_table(const op::Taps &taps, Int step, Int channel_step)
{
    std::vector<size_t> starts = {0};
    std::vector<std::string> entries;
    for (const std::vector<op::Tap> &output : taps) {
        for (const op::Tap &tap : output)
            entries.push_back(
                fmt::format("{{{}, {}}}", tap.index * step + tap.channel * channel_step,
                            tap.weight == 1 ? "1" : float_literal(static_cast<float>(tap.weight))));
        starts.push_back(entries.size());
    }
    entries.resize(std::max<size_t>(entries.size(), 1), "{0, 0}");
    return fmt::format("{{{}, (const int32_t[]){{{}}}, (const tap[]){{{}}}}}", taps.size(),
                       fmt::join(starts, ", "), fmt::join(entries, ", "));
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

} // namespace

Launch plan_resample(KernelContext &context, const Step &step, const op::Resample &layer)
{
    const Tensor &source = context.source(step);
    const Shape &out = context.result(step).shape;
    const Chain chain = context.chain(step.after);
    const Int taps = std::ssize(layer.y[layer.y.size() / 2]) * std::ssize(layer.x[layer.x.size() / 2]);
    return {
        "resample",
        fmt::format("resampling, {} -> {}", source.shape.text(), out.text()),
        {{"source", View{step.sources[0]}},
         {"result", View{step.result}},
         {"operands", chain.operands},
         {"y", tap_table(layer.y, source.shape.width() * source.stride, 1)},
         {"x", tap_table(layer.x, source.stride, 1)},
         {"input_pixels", source.shape.pixels()},
         {"channels", out.channels()},
         {"fill", float_literal(layer.fill)},
         {"tiles", chain.tiles({"resample_fill"}, {1}, context.target.registers / 4 * context.target.lanes,
                               out.channels())}},
        divide(context, {.units = out.height(),
                         .panels = out.height() > 1 ? 1 : out.width(),
                         .cycles = real(out.pixels() * (20 + (3 + taps) * context.vectors(out.channels()))),
                         .can_merge_images = true})};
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

} // namespace ingot
