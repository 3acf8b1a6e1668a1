// Plans templates/hadamard.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"

#include <cmath>

namespace ingot {

Launch plan_hadamard(KernelContext &context, const Step &step, const op::Hadamard &layer)
{
    const Tensor &source = context.source(step);
    const Int size = layer.size(source.channels());
    const Int order = layer.order(source.channels());
    const Int half = round_up(size, context.target.lanes) + context.target.lanes;
    const Chain before = context.chain(step.before);
    const Chain after = context.chain(step.after);
    const Int factor = layer.factor_size > 1 ? context.copy_param(step.node, "Factor") : 0;

    Launch launch{"hadamard",
                  fmt::format("Hadamard transform of {} x {}", layer.factor_size, order),
                  {{"source", View{step.sources[0]}},
                   {"result", View{step.result}},
                   {"before_operands", before.operands},
                   {"operands", after.operands},
                   {"before_tiles", elementwise_tiles(context, before, 1, source.channels())},
                   {"tiles", elementwise_tiles(context, after, 1, layer.channels)},
                   {"pixels", source.rows()},
                   {"inputs", source.channels()},
                   {"outputs", layer.channels},
                   {"order", order},
                   {"factor_size", layer.factor_size},
                   {"factor", factor},
                   {"row_step", layer.row_step()},
                   {"column_step", layer.column_step()},
                   {"half", half},
                   {"scale", float_literal(static_cast<float>(1 / std::sqrt(real(order))))}}};
    launch.scratch_floats = 2 * half;
    launch.grid =
        divide(context, {.units = source.rows(),
                         .cycles = real(source.rows() * context.vectors(size) * (16 + layer.factor_size)),
                         .can_merge_images = true});
    return launch;
}

} // namespace ingot
