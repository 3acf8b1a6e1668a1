// Plans templates/dots.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"

namespace ingot {

bool suits_dots(const KernelContext &context, const Step &step)
{
    // A batch fills the tiles of a convolution with images, unless most of their lanes would be empty.
    const Int lanes = context.target.lanes, outputs = context.result(step).shape.channels();
    const Tensor &source = context.source(step);
    return source.rows() == 1 && source.channels() >= 2 * lanes &&
           outputs <= (context.graph.config.most_images() == 1 ? lanes : lanes / 4);
}

Launch plan_dots(KernelContext &context, const Step &step)
{
    const Int inputs = context.source(step).channels(), outputs = context.result(step).shape.channels();
    // The weights stay as they are, so what would fold into them follows the bias instead.
    std::vector<Fused> after;
    for (const NodeId id : step.folded)
        after.push_back({id});
    std::ranges::copy(step.after, std::back_inserter(after));
    const Chain chain = context.chain(after).after_bias(context.copy_param(step.node, "Biases"));

    Launch launch{
        "dots",
        fmt::format("fully connected, {} -> {}; dot products", context.source(step).shape.text(), outputs),
        {{"source", View{step.sources[0]}},
         {"result", View{step.result}},
         {"operands", chain.operands},
         {"inputs", inputs},
         {"weights", context.copy_param(step.node, "Weights")},
         {"tiles", chain.tiles({"dots_fill"}, {1}, outputs, outputs)}},
        divide(context, {.cycles = real(50 + outputs * context.vectors(inputs)), .can_merge_images = true})};
    launch.flops = 2 * real(inputs) * real(outputs);
    return launch;
}

} // namespace ingot
