// Plans templates/dots.h.

#include "kernels/conv_problem.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

Launch plan_dots(KernelContext &context, const Step &step, const std::string &description, double cycles)
{
    const Int inputs = context.source(step).channels(), outputs = context.result(step).shape.channels();
    // The weights stay as they are, so what would fold into them follows the bias instead.
    std::vector<Fused> after;
    for (const NodeId id : step.folded)
        after.push_back({id});
    std::ranges::copy(step.after, std::back_inserter(after));
    const Chain chain = context.chain(after).after_bias(context.copy_param(step.node, "Biases"));

    Launch launch{"dots",
                  description + "; dot products",
                  {{"source", View{step.sources[0]}},
                   {"result", View{step.result}},
                   {"operands", chain.operands},
                   {"inputs", inputs},
                   {"weights", context.copy_param(step.node, "Weights")},
                   {"tiles", chain.tiles({"dots_fill"}, {1}, outputs, outputs)}},
                  divide(context, {.cycles = cycles, .can_merge_images = true})};
    launch.flops = 2 * real(inputs) * real(outputs);
    return launch;
}

} // namespace

std::optional<Candidate> dots_candidate(KernelContext &context, const Step &step,
                                        const std::string &description)
{
    const Tensor &source = context.source(step);
    const Int outputs = context.result(step).shape.channels();
    if (!context.graph[step.node].is<op::FullyConnected>() || source.rows() > 1 ||
        outputs > context.target.lanes)
        return std::nullopt;
    // Each product loads its weight, and each image adds its sums across the lanes.
    const Int products = outputs * context.vectors(source.channels()),
              bytes = context.target.lanes * float_bytes;
    const double each =
        products * bytes > context.target.caches.l1 ? real(bytes) / machine::l2_bytes_per_cycle : 1;
    const double cycles = 50 + real(products) * each;
    return Candidate{cycles * real(context.graph.config.most_images()),
                     [=, &context, &step] { return plan_dots(context, step, description, cycles); }};
}

} // namespace ingot
