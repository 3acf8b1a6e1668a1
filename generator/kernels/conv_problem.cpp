#include "kernels/conv_problem.h"

#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

/// Each row of a dense tile keeps a pointer in a general register, and x86 has this many to spare.
constexpr Int most_dense_rows = 10;

/// The bound on sums in templates/int16.h counts on this. Longer blocks would also be less exact.
constexpr Int most_narrow_block = 256;

double dense_step_cycles(Int rows, Int vectors, Int lanes)
{
    if (rows == 0 || vectors == 0)
        return 0;
    const double multiplies = real(rows * vectors) / machine::multiplies_per_cycle;
    const double loads = real(rows + vectors + 1) / machine::loads_per_cycle;
    const double weights = real(vectors * lanes * float_bytes) / machine::l2_bytes_per_cycle;
    return std::max({multiplies, loads, weights, machine::multiply_latency}) + 0.1 * loads;
}

} // namespace

std::string ConvProblem::text() const
{
    std::string result = fmt::format("{}x{} convolution", conv.y.size, conv.x.size);
    if (conv.y.stride * conv.x.stride > 1)
        result += fmt::format(" of stride {}x{}", conv.y.stride, conv.x.stride);
    if (conv.groups > 1)
        result += fmt::format(" in {} groups", conv.groups);
    return result + fmt::format(", {} -> {}", in.text(), out.text());
}

std::vector<ConvProblem> in_each_precision(const KernelContext &context, const ConvProblem &problem)
{
    std::vector<ConvProblem> problems = {problem};
    const Int lanes = context.target.lanes, channels = problem.in.channels();
    if (context.graph.config.int16 && context.target.int16_rate > 1 && problem.conv.groups == 1)
        problems.emplace_back(problem).narrow = {
            channels, round_up(even_piece(channels, most_narrow_block), 2 * lanes), lanes};
    return problems;
}

Int input_pixel_stride(const KernelContext &context, const Step &step, const ConvProblem &problem,
                       Staging staging)
{
    if (staging == Staging::Rounded)
        return problem.narrow->pixel_floats();
    return staging == Staging::Floats ? row_stride(problem.in.channels(), context.target)
                                      : context.source(step).stride;
}

std::vector<Field> conv_input_fields(KernelContext &context, const Step &step, const ConvProblem &problem,
                                     Staging staging)
{
    const Shape &in = problem.in;
    std::vector<Field> fields = {{"in.source", View{step.sources[0]}},
                                 {"in.x", axis_initializer(problem.conv.x, in.width(), problem.out.width())},
                                 {"in.channels", in.channels()},
                                 {"in.pixel_stride", input_pixel_stride(context, step, problem, staging)}};
    if (staging == Staging::Floats || !step.before.empty()) {
        const Chain chain = context.chain(step.before);
        fields.push_back({"in.operands", chain.operands});
        fields.push_back({"in.tiles", elementwise_tiles(context, chain, in.width(), in.channels())});
    }
    if (staging == Staging::Rounded)
        fields.push_back({"in.narrow", problem.narrow->initializer("round_inputs")});
    context.program.int16 |= problem.narrow.has_value();
    return fields;
}

std::vector<Field> filter_fields(const KernelContext &context, const Step &step, const ConvProblem &problem)
{
    std::vector<Field> fields = {{"filters.biases", context.param(step.node, "Biases")},
                                 {"filters.weights", context.param(step.node, "Weights")},
                                 {"filters.channels", problem.group_inputs()},
                                 {"filters.height", problem.conv.y.size},
                                 {"filters.width", problem.conv.x.size},
                                 {"filters.folded", context.affine_chain(step.folded)}};
    if (const std::optional<op::TransposedFilters> &from = problem.conv.transposed) {
        const Int outputs = problem.conv.channels / (from->phases_y * from->phases_x);
        fields.push_back({"filters.transposed",
                          fmt::format("{{{}, {}, {}, {}, {}, {}}}", outputs, outputs / problem.conv.groups,
                                      from->height, from->width, from->phases_y, from->phases_x)});
    }
    if (problem.narrow)
        fields.push_back({"narrow", problem.narrow->initializer("round_weights")});
    return fields;
}

Field Panels::reserve(KernelContext &context) const
{
    return {"panels",
            fmt::format("{{.offset = {}, .groups = {}, .group_channels = {}, .channels = {}, .depth = {}}}",
                        context.reserve_constants(floats(context.target.lanes)), groups, group_channels,
                        channels, depth)};
}

DenseTile choose_dense_tile(const Target &target, Int pixels, Int channels)
{
    const Int all_vectors = ceil_div(channels, target.lanes);
    DenseTile best{.cycles = std::numeric_limits<double>::max()};
    for (Int vectors = 1; vectors <= std::min(all_vectors, target.registers / 6 + 1); vectors++) {
        // Beside the sums, registers hold one row of weights and one broadcast input.
        const Int most_rows = std::min(most_dense_rows, (target.registers - vectors - 1) / vectors);
        const Int tiles = ceil_div(pixels, most_rows);
        const auto column = [&](Int width) {
            const Int tall = pixels % tiles;
            return real(tall) * dense_step_cycles(pixels / tiles + 1, width, target.lanes) +
                   real(tiles - tall) * dense_step_cycles(pixels / tiles, width, target.lanes);
        };
        // Panels of one width need fewer functions, and divide better among threads.
        const double cycles =
            (real(all_vectors / vectors) * column(vectors) + column(all_vectors % vectors)) *
            (all_vectors % vectors == 0 ? 1 : 1.02);
        if (cycles < best.cycles)
            best = {ceil_div(pixels, tiles), vectors, cycles};
    }
    return best;
}

std::vector<Int> tile_heights(Int pixels, Int rows)
{
    const Int tiles = ceil_div(pixels, rows);
    return {ceil_div(pixels, tiles), pixels / tiles};
}

} // namespace ingot
