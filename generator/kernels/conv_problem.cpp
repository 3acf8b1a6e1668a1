#include "kernels/conv_problem.h"

#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

constexpr Int gain_channels = 128; // GAIN_CHANNELS in templates/gains_pack.h

/// The input that a strip may keep in L2, beside the weights and results that pass through.
Int strip_bytes(const Target &target) { return target.caches.l2 * 3 / 8; }

} // namespace

bool ConvProblem::is_pointwise() const
{
    const auto along = [](const op::Window &w) { return w.size == 1 && w.stride == 1 && !w.padded(); };
    return along(conv.y) && along(conv.x);
}

std::string ConvProblem::text() const
{
    std::string result = fmt::format("{}x{} convolution", conv.y.size, conv.x.size);
    if (conv.y.stride * conv.x.stride > 1)
        result += fmt::format(" of stride {}x{}", conv.y.stride, conv.x.stride);
    if (conv.groups > 1)
        result += fmt::format(" in {} groups", conv.groups);
    return result + fmt::format(", {} -> {}", in.text(), out.text());
}

std::vector<ConvProblem> with_each_product(const KernelContext &context, const Step &step,
                                           const ConvProblem &problem)
{
    std::vector<ConvProblem> problems = {problem};
    for (const auto kind : {ScaledBlocks::Kind::Crossed, ScaledBlocks::Kind::Int16}) {
        const ScaledBlocks scaled(kind, problem.in.channels(), context.target);
        // All the filters of crossed products share their gains, so one sibling's weights would set another's
        // error.
        const bool allowed = scaled.int16() ? context.graph.config.int16 : step.siblings.empty();
        if (allowed && scaled.rate > 1 && problem.conv.groups == 1)
            problems.emplace_back(problem).scaled = scaled;
    }
    return problems;
}

ConvProblem adopt_products(KernelContext &context, const Step &step, ConvProblem problem)
{
    if (problem.scaled && problem.scaled->int16()) {
        context.program.int16 = true;
    } else if (problem.scaled) {
        context.program.crossed = true;
        problem.scaled->gains = context.reserve_constants(problem.scaled->words());
        std::vector<Field> fields = filter_fields(context, step, problem);
        fields.insert(fields.end(), {{"outputs", problem.conv.channels}, {"gains", problem.scaled->gains}});
        context.add_packing(step.node, "gains_pack", fields, ceil_div(problem.in.channels(), gain_channels));
    }
    return problem;
}

Int input_pixel_stride(const KernelContext &context, const Step &step, const ConvProblem &problem,
                       Staging staging)
{
    if (staging == Staging::Scaled)
        return problem.scaled->pixel_floats();
    return staging == Staging::Floats ? row_stride(problem.in.channels(), context.target)
                                      : context.source(step).stride;
}

std::vector<Field> conv_input_fields(KernelContext &context, const Step &step, const ConvProblem &problem,
                                     Staging staging)
{
    const Shape &in = problem.in;
    std::vector<Field> fields = {{"in.source", View{step.sources[0]}},
                                 {"in.x", axis_initializer(problem.conv.x, in.width(), problem.out.width())},
                                 {"in.image_pixels", in.pixels()},
                                 {"in.channels", in.channels()},
                                 {"in.pixel_stride", input_pixel_stride(context, step, problem, staging)}};
    const bool gapless = context.source(step).stride == in.channels() &&
                         input_pixel_stride(context, step, problem, staging) == in.channels();
    if (staging == Staging::Floats && step.before.empty() && gapless) {
        fields.push_back({"in.plain_copy", 1});
    } else if (staging == Staging::Floats || !step.before.empty()) {
        const Chain chain = context.chain(step.before);
        fields.push_back({"in.operands", chain.operands});
        fields.push_back({"in.tiles", elementwise_tiles(context, chain, in.width(), in.channels())});
    }
    if (staging == Staging::Scaled)
        fields.push_back({"in.scaled", problem.scaled->initializer("inputs")});
    return fields;
}

std::vector<Field> filter_fields(const KernelContext &context, const Step &step, const ConvProblem &problem)
{
    const auto source = [&](const Step &layer) {
        return fmt::format("{{{}, {}, {}, {}}}", context.param(layer.node, "Biases"),
                           context.param(layer.node, "Weights"), context.graph[layer.node].shape.channels(),
                           context.affine_chain(layer.folded));
    };
    std::vector<std::string> sources = {source(step)};
    std::ranges::transform(step.siblings, std::back_inserter(sources), source);
    std::vector<Field> fields = {
        {"filters.sources", fmt::format("(const filter_source[]){{{}}}", fmt::join(sources, ", "))},
        {"filters.channels", problem.group_inputs()},
        {"filters.height", problem.conv.y.size},
        {"filters.width", problem.conv.x.size}};
    if (const std::optional<op::TransposedFilters> &from = problem.conv.transposed) {
        const Int outputs = problem.conv.channels / (from->phases_y * from->phases_x);
        fields.push_back({"filters.transposed",
                          fmt::format("{{{}, {}, {}, {}, {}, {}}}", outputs, outputs / problem.conv.groups,
                                      from->height, from->width, from->phases_y, from->phases_x)});
    }
    return fields;
}

void pack_filters(KernelContext &context, const Step &step, const ConvProblem &problem, const Field &layout,
                  const Panels &panels, RowSteps steps)
{
    std::vector<Field> fields = filter_fields(context, step, problem);
    fields.insert(fields.end(),
                  {layout, {"channel_step", steps.channel}, {"y_step", steps.y}, {"x_step", steps.x}});
    if (problem.scaled)
        fields.push_back({"scaled", problem.scaled->initializer("weights")});
    context.add_packing(
        step.node, "conv_pack", fields, panels.count(),
        problem.scaled ? (1 + problem.depth()) * round_up(panels.channels, context.target.lanes) : 0);
}

bool lines_are_wide(const Target &target, const ConvProblem &problem, Int pixel_floats)
{
    const Int two_lines = problem.conv.y.reach(2) * problem.conv.x.reach(problem.out.width());
    return problem.out.height() == 1 || two_lines * pixel_floats * float_bytes > strip_bytes(target);
}

Int staged_pixels(const Target &target, const ConvProblem &problem, Int pixel_floats, Int outputs)
{
    const Int width = problem.out.width();
    if (lines_are_wide(target, problem, pixel_floats))
        return problem.conv.y.reach(1) * problem.conv.x.reach(std::min(outputs, width));
    return problem.conv.y.reach(std::min(problem.out.height(), ceil_div(outputs - 1, width) + 1)) *
           problem.conv.x.reach(width);
}

Workload strip_workload(const Target &target, const ConvProblem &problem, Int tile_rows, Staging staging,
                        Int pixel_floats)
{
    const op::Conv &conv = problem.conv;
    const bool staged = staging != Staging::None, wide = lines_are_wide(target, problem, pixel_floats);
    const Int input_bytes = std::min(conv.y.stride, conv.y.size) * std::min(conv.x.stride, conv.x.size) *
                            pixel_floats * float_bytes;
    const Int output_bytes = std::min(conv.channels, 4 * target.lanes) * float_bytes;
    const Int halo_rows =
        std::max<Int>(0, conv.y.extent() - conv.y.stride) + (staged && conv.y.size > 1 ? 1 : 0);
    return {.most_units = std::max<Int>(4, strip_bytes(target) / ((input_bytes + output_bytes) * tile_rows)),
            .strip_multiple = staged && wide ? problem.out.height() : 1,
            .input_bytes = real(problem.out.pixels() * input_bytes),
            .halo_bytes = wide ? 0 : real(halo_rows * problem.in.width() * pixel_floats * float_bytes)};
}

Field Panels::reserve(KernelContext &context) const
{
    return {"panels",
            fmt::format("{{.offset = {}, .groups = {}, .group_channels = {}, .channels = {}, .depth = {}}}",
                        context.reserve_constants(floats(context.target.lanes)), groups, group_channels,
                        channels, depth)};
}

} // namespace ingot
