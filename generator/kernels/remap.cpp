// Plans templates/remap.h.

#include "kernels/divide.h"
#include "kernels/kernels.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

struct Axis {
    Int size = 1, from_step = 0, to_step = 0;

    std::string text() const { return fmt::format("{{{}, {}, {}}}", size, from_step, to_step); }
};

struct Box {
    std::vector<Axis> axes;
    Int from_offset = 0, to_offset = 0;
};

/// Floats from one index to the next, on each axis.
std::vector<Int> steps_of(const Tensor &tensor)
{
    const bool planar = tensor.rows() == 1;
    std::vector<Int> steps(tensor.shape.rank(), 1);
    Int step = planar ? 1 : tensor.stride;
    for (Int axis = tensor.shape.rank() - 1; axis >= (planar ? 0 : 1); axis--)
        steps[axis] = std::exchange(step, step * tensor.shape.sizes[axis]);
    return steps;
}

Box describe_box(const KernelContext &context, const Step &step)
{
    const Tensor &source = context.source(step);
    const Shape &out = context.result(step).shape;
    const std::vector<Int> from = steps_of(source), to = steps_of(context.result(step));
    Box box;
    for (Int i = 0; i < out.rank(); i++)
        box.axes.push_back({out.sizes[i], i < source.shape.rank() ? from[i] : 0, to[i]});
    if (step.kind == Step::Kind::Transpose)
        return box;
    match(
        context.graph[step.node].operation,
        [&](const op::Transpose &layer) {
            for (Int i = 0; i < out.rank(); i++)
                box.axes[i].from_step = from[layer.order[i]];
        },
        [&](const op::Slice &layer) {
            box.from_offset = layer.start * from[layer.axis];
            box.axes[layer.axis].from_step *= layer.step;
        },
        [&](const op::Expand &) {
            for (Int i = 0, in = source.shape.rank() - out.rank(); i < out.rank(); i++, in++)
                box.axes[i].from_step = in >= 0 && source.shape.sizes[in] > 1 ? from[in] : 0;
        },
        [&](const op::Concat &layer) {
            box.axes[layer.axis].size = source.shape.sizes[layer.axis];
            box.to_offset = step.first_index * to[layer.axis];
        },
        [](const auto &) { throw std::logic_error("choose_kernels: a layer is no remapping"); });
    return box;
}

/// Puts the axes in the result's order, and merges those that continue one another.
std::vector<Axis> simplify(std::vector<Axis> axes)
{
    std::ranges::stable_sort(axes, std::greater(), &Axis::to_step);
    std::vector<Axis> merged;
    for (const Axis &axis : axes) {
        if (axis.size == 1)
            continue;
        if (!merged.empty() && merged.back().from_step == axis.size * axis.from_step &&
            merged.back().to_step == axis.size * axis.to_step)
            merged.back() = {merged.back().size * axis.size, axis.from_step, axis.to_step};
        else
            merged.push_back(axis);
    }
    while (merged.size() < 2)
        merged.insert(merged.begin(), Axis{});
    const auto consecutive =
        std::find_if(merged.begin(), merged.end() - 1, [](const Axis &a) { return a.from_step == 1; });
    if (consecutive != merged.end() - 1)
        std::rotate(consecutive, consecutive + 1, merged.end() - 1);
    return merged;
}

} // namespace

Launch plan_remap(KernelContext &context, const Step &step)
{
    const Tensor &source = context.source(step), &result = context.result(step);
    const Box box = describe_box(context, step);
    std::vector<Axis> outer = simplify(box.axes);
    const Axis columns = outer.back(), rows = outer.end()[-2];
    outer.resize(outer.size() - 2);

    const bool constant =
        step.kind == Step::Kind::Layer && context.graph.input_of(context.graph[step.node]).is<op::Constant>();
    const View from =
        constant ? View{std::nullopt, context.copy_param(context.graph[step.node].inputs[0], "Values")}
                 : View{step.sources[0]};
    const std::string what = step.kind == Step::Kind::Layer ? "rearrangement" : "conversion";
    Launch launch{"remap",
                  fmt::format("{} of {} to {} {}", what, source.shape.text(),
                              result.layout == Layout::Planar ? "planar" : "channels-last",
                              result.shape.text()),
                  {{"source", from},
                   {"result", View{step.result}},
                   {"from_offset", box.from_offset},
                   {"to_offset", box.to_offset},
                   {"from_rows", source.rows()},
                   {"to_rows", result.rows()},
                   {"rows", rows.text()},
                   {"columns", columns.text()},
                   {"outer_axes", std::ssize(outer)}}};
    Int outer_size = 1;
    for (size_t i = 0; i < outer.size(); i++) {
        launch.fields.push_back({fmt::format("outer[{}]", i), outer[i].text()});
        outer_size *= outer[i].size;
    }
    launch.fields.push_back({"outer_size", outer_size});
    if (result.shape.elements() * float_bytes > 2 * context.target.caches.l2) {
        const Axis &along = columns.size > rows.size ? columns : rows;
        const Int ahead = 4 * context.target.lanes;
        launch.fields.insert(launch.fields.end(),
                             {{"from_ahead", ahead * along.from_step}, {"to_ahead", ahead * along.to_step}});
    }

    // A transposition reads a little of many rows, so its bands keep those rows in L1.
    const Int lanes = context.target.lanes, units = outer_size * context.vectors(rows.size);
    const Int panels = ceil_div(columns.size, 512);
    launch.grid = divide(
        context, {.units = units,
                  .panels = panels,
                  .cycles = real(4 * outer_size * std::max(rows.size, rows.from_step == 1 ? lanes : 1) *
                                 context.vectors(columns.size)),
                  .can_merge_images = true});
    if (rows.from_step == 1 && rows.size > lanes)
        launch.grid.bands.fill(std::min<Int>(panels, 1024));
    return launch;
}

} // namespace ingot
