#include "kernels/planar.h"

#include "kernels/divide.h"
#include "kernels/kernels.h"

namespace ingot {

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
    constexpr double line_cycles = 50; // to begin and finish one
    const Int lines = out.channels() * out.height();
    return divide(context, {.units = lines,
                            .cycles = real(lines) * (line_cycles + real(vectors_in_line)),
                            .can_merge_images = true});
}

Int phase_floats(const op::Window &x, Int inputs, Int outputs, Int lanes)
{
    return round_up(ceil_div(std::max(x.before + inputs, x.reach(outputs)), x.stride), lanes);
}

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

} // namespace ingot
