// Plans templates/strassen.h.

#include "kernels/machine.h"
#include "kernels/points.h"

namespace ingot {
namespace {

// Strassen, Gaussian Elimination is not Optimal, 1969. Blocks are in the order 11, 12, 21, 22.
// clang-format off
const Matrix input_sums  = {{1, 0, 0, 1}, {0, 0, 1, 1}, {1, 0, 0, 0},  {0, 0, 0, 1},  {1, 1, 0, 0}, {-1, 0, 1, 0}, {0, 1, 0, -1}};
const Matrix weight_sums = {{1, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0}, {0, 0, 0, 1}, {1, 1, 0, 0},  {0, 0, 1, 1}};
const Matrix output_sums = {{1, 0, 0, 1, -1, 0, 1}, {0, 0, 1, 0, 1, 0, 0}, {0, 1, 0, 1, 0, 0, 0}, {1, -1, 1, 0, 0, 1, 0}};
// clang-format on

/// Its sums mix channels, so it is inexact where their sizes differ by many orders. Those of a hidden
/// layer do not, but a caller's features may.
bool reads_hidden_layer(const KernelContext &context, const Step &step)
{
    return !context.graph.input_of(context.graph[step.node]).is<op::Input>();
}

} // namespace

std::vector<Candidate> strassen_candidates(KernelContext &context, const Step &step, const ConvProblem &p,
                                           const std::string &description)
{
    const op::Conv &conv = p.conv;
    const Int lanes = context.target.lanes, inputs = p.in.channels() / 2, outputs = conv.channels / 2;
    if (conv.y.size * conv.x.size * conv.groups > 1 || conv.y.padded() || conv.x.padded() || p.narrow ||
        !step.before.empty() || p.in.channels() % (2 * lanes) != 0 || conv.channels % (2 * lanes) != 0 ||
        p.out.pixels() < 2 || !reads_hidden_layer(context, step))
        return {};
    const Int cells = ceil_div(p.out.pixels(), 2);
    const PointProducts products(context, {7, cells, cells, inputs, outputs});
    const double input_cycles = real(cells) * (real(14 * inputs / lanes) + machine::call_cycles);
    const double output_cycles =
        real(cells) * (real(16 * outputs / lanes) + real(3 * products.panels()) * machine::call_cycles);

    const auto plan = [=, &context, &step] {
        const Int biases = context.reserve_constants(2 * outputs);
        const Chain chain = chain_with_bias(context, step, biases);
        const Int weights = products.reserve_weights(context), width = products.panel_channels();
        std::vector<Field> packing = filter_fields(context, step, p);
        packing.insert(packing.end(), {{"filter", weight_sums},
                                       {"outputs", outputs},
                                       {"panel_channels", width},
                                       {"biases", biases},
                                       {"weights", weights}});
        context.add_packing(step.node, "strassen_pack", packing, products.panels());

        Launch launch{
            "strassen",
            fmt::format("{}; Strassen in tiles of {} x {}", description, products.tile().rows, width),
            {{"source", View{step.sources[0]}},
             {"result", View{step.result}},
             {"operands", chain.operands},
             {"y", axis_initializer(p.conv.y, p.in.height(), p.out.height())},
             {"x", axis_initializer(p.conv.x, p.in.width(), p.out.width())},
             {"input", input_sums},
             {"output", output_sums},
             {"tiles", chain.tiles({"elementwise_fill"}, {2, 2 - p.out.pixels() % 2}, width, outputs)}}};
        products.divide_work(context, launch, input_cycles, output_cycles);
        products.add_fields(launch, weights);
        launch.reserve_scratch("spare", 4 * width);
        return launch;
    };
    return {{products.cost(input_cycles + output_cycles), plan}};
}

} // namespace ingot
