// Plans templates/lanewise.h.

#include "kernels/conv_problem.h"
#include "kernels/machine.h"

namespace ingot {

Int groups_in_vector(const Target &target, const ConvProblem &problem)
{
    return std::min(problem.conv.groups,
                    target.lanes / std::max(problem.group_inputs(), problem.group_outputs()));
}

Launch plan_lanewise(KernelContext &context, const Step &step, const ConvProblem &p,
                     const std::string &description)
{
    const op::Window &x = p.conv.x;
    const Target &target = context.target;
    // A run unrolls over all the inputs of its taps, and keeps a weight in a register for each tap.
    const Int taps = x.size <= target.registers / 3 && x.stride <= 4 && x.dilation <= 8 ? x.size : 1;
    const bool whole_rows = taps == x.size && x.stride <= 4;
    const Staging staging =
        !step.before.empty() || (!whole_rows && x.padded()) ? Staging::Floats : Staging::None;
    const Int stride = input_pixel_stride(context, step, p, staging);
    const Int rows = even_piece(p.out.width(), std::min(most_tile_rows, target.registers - taps - 3));
    const Int groups = groups_in_vector(target, p);
    const Panels panels{1, p.conv.channels, groups * p.group_outputs(), p.depth()};
    const bool at_edges = staging == Staging::None;
    const TileCall fill{"lanewise_fill",
                        fmt::format("(lanewise_shape){{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}",
                                    p.group_inputs(), p.group_outputs(), x.size / taps, taps,
                                    whole_rows ? x.stride : 1, taps > 1 ? x.dilation : 1,
                                    at_edges ? x.before : 0, at_edges ? x.after : 0, stride,
                                    stride * (whole_rows ? 1 : x.stride), stride * x.dilation)};

    Launch launch{"lanewise",
                  fmt::format("{}; lanewise tiles of {} x {}", description, rows, panels.channels),
                  conv_input_fields(context, step, p, staging)};
    const Chain chain = context.chain(step.after);
    const Field layout = panels.reserve(context);
    pack_filters(context, step, p, layout, panels,
                 {taps, x.size * p.group_inputs(), taps > 1 ? 1 : p.group_inputs()});
    launch.fields.insert(
        launch.fields.end(),
        {{"in.y", axis_initializer(p.conv.y, p.in.height(), p.out.height())},
         {"result", View{step.result}},
         {"operands", chain.operands},
         layout,
         {"panel_inputs", groups * p.group_inputs()},
         {"tiles", chain.tiles(fill, tile_heights(p.out.width(), rows), panels.channels, p.conv.channels)}});
    launch.flops = 2 * real(p.out.elements()) * real(p.depth());

    const Int tiles = p.out.height() * ceil_div(p.out.width(), rows);
    Workload work = strip_workload(target, p, rows, staging, p.in.channels());
    work.units = tiles;
    work.panels = panels.count();
    work.cycles =
        real(p.out.pixels() * panels.count()) * (real(p.depth()) / machine::multiplies_per_cycle + 3);
    work.weight_bytes = real(panels.floats(target.lanes) * float_bytes);
    // Panels share no inputs, so a small image may be cut into bands alone, which have no halo.
    if (staging == Staging::None && work.input_bytes <= real(target.caches.l2))
        work.most_units = tiles;
    launch.grid = step.by_lines ? line_grid(p.out.height()) : divide(context, work);
    if (staging == Staging::Floats)
        launch.scratch_floats =
            stride * staged_pixels(target, p, p.in.channels(),
                                   rows * ceil_div(tiles, std::ranges::min(launch.grid.strips)));
    return launch;
}

} // namespace ingot
