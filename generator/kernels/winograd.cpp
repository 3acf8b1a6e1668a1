// Plans templates/winograd.h.

#include "kernels/machine.h"
#include "kernels/points.h"

namespace ingot {
namespace {

constexpr Int most_cell_side = 7;
constexpr Int most_tile_vectors = 32; // MOST_TILE_VECTORS in templates/tile.h

/// Transforms magnify the rounding of int16, and the more so the more points they have.
constexpr Int most_int16_points = 5;

/// One choice of cell.
class Winograd {
public:
    Winograd(KernelContext &context, const Step &step, const ConvProblem &problem, FastAxis y, FastAxis x)
        : context_(context), step_(step), p_(problem), y_(std::move(y)), x_(std::move(x)),
          lanes_(context.target.lanes),
          staging_(!step.before.empty() || problem.group_inputs() % lanes_ != 0 ? Staging::Floats
                                                                                : Staging::None),
          products_(context, {points(), cells(), line(), p_.group_inputs(), padded_outputs(), p_.conv.groups,
                              p_.scaled})
    {
    }

    /// The more points a transform has, the more arithmetic each of them takes.
    double cost() const
    {
        return products_.cost((input_cycles() + output_cycles()) *
                              (0.55 + 0.028 * real(y_.points() + x_.points())));
    }

    /// The finishing tile holds a line of a cell, and dilated cells spread too far to be staged.
    bool is_possible() const
    {
        return x_.outputs() * products_.tile().vectors <= most_tile_vectors &&
               (staging_ == Staging::None || p_.conv.y.dilation * p_.conv.x.dilation == 1);
    }

    Launch plan() const
    {
        const Int outputs = p_.conv.channels, width = products_.panel_channels();
        Launch launch{"winograd",
                      fmt::format("{}; Winograd cells of {}x{} in {}tiles of {} x {}", p_.text(),
                                  y_.outputs(), x_.outputs(), p_.scaled ? p_.scaled->name() + " " : "",
                                  products_.tile().rows, width),
                      conv_input_fields(context_, step_, p_, staging_)};
        const Int biases = context_.reserve_constants(round_up(outputs, lanes_));
        const Chain chain = context_.chain(step_.after).after_bias(biases);
        const Int weights = products_.reserve_weights(context_);
        pack(biases, weights);

        const std::vector<Int> heights =
            p_.conv.x.dilation > 1 ? std::vector<Int>{1}
                                   : std::vector{x_.outputs(), (p_.out.width() - 1) % x_.outputs() + 1};
        const TileCall fill{"cell_fill", fmt::format("{}, {}, {:d}", context_.transform(x_.output),
                                                     y_.outputs(), p_.conv.x.dilation > 1)};
        launch.fields.insert(
            launch.fields.end(),
            {{"in.y", axis_initializer(p_.conv.y, p_.in.height(), p_.out.height())},
             {"result", View{step_.result}},
             {"operands", chain.operands},
             {"distant_source", context_.is_distant(step_.sources[0]) ? 1 : 0},
             {"distant_result", context_.is_distant(step_.result) ? 1 : 0},
             groups(),
             {"y", initializer(y_)},
             {"x", initializer(x_)},
             {"to_points", Specialized{"cell_inputs", along_both(y_.input, x_.input)}},
             {"to_lines",
              Specialized{"cell_lines", fmt::format("{}, {}", context_.transform(y_.output), x_.points())}},
             {"tiles", chain.tiles(fill, heights, width, p_.group_outputs())}});
        if (p_.scaled)
            launch.fields.push_back({"points.scaled", p_.scaled->initializer("inputs")});
        lay_out_scratch(launch, products_.divide_work(context_, launch, input_cycles(), output_cycles()));
        products_.add_fields(launch, weights);
        return launch;
    }

private:
    static Int cells_along(const op::Window &window, const FastAxis &axis, Int outputs)
    {
        return window.dilation * ceil_div(outputs, axis.outputs() * window.dilation);
    }
    Int cells_down() const { return cells_along(p_.conv.y, y_, p_.out.height()); }
    Int cells_across() const { return cells_along(p_.conv.x, x_, p_.out.width()); }
    Int cells() const { return cells_down() * cells_across(); }
    Int points() const { return y_.points() * x_.points(); }
    Int group_pitch() const
    {
        return p_.conv.groups > 1 ? round_up(p_.group_outputs(), lanes_) : p_.conv.channels;
    }
    Int padded_outputs() const { return p_.conv.groups * group_pitch(); }
    Field groups() const { return {"groups", fmt::format("{{{}, {}}}", p_.group_outputs(), group_pitch())}; }
    Int input_floats() const { return round_up(p_.group_inputs(), lanes_); }

    /// A strip that crosses lines stages them whole, so wide images have strips within a line.
    Int line() const
    {
        const Int staged_bytes = y_.inputs() * p_.in.width() * p_.in.channels() * float_bytes;
        return staging_ != Staging::None && staged_bytes > context_.target.caches.l2 / 8 ? cells_across()
                                                                                         : cells();
    }

    /// Crossed products sweep a point twice, the second time where it lies in L2.
    double conversion_cycles() const { return p_.scaled->cycles() * (p_.scaled->int16() ? 1 : 2.5); }

    /// A vector of a transform costs about a cycle in L1, and more if it goes to or comes from L2.
    double input_cycles() const
    {
        const double vector = real(y_.points() * x_.inputs()) + 1.5 * real(points());
        return real(cells() * p_.conv.groups) *
               (vector * real(input_floats() / lanes_) +
                (p_.scaled ? real(points()) * conversion_cycles() : 0) + 4 * machine::call_cycles);
    }

    double output_cycles() const
    {
        const double vector = 1.2 * real(points()) + real(y_.outputs() * (x_.points() + x_.outputs()));
        return real(cells()) * (vector * real(products_.output_vectors()) +
                                real(products_.panels() * (2 + y_.outputs())) * machine::call_cycles);
    }

    static std::string initializer(const FastAxis &axis)
    {
        return fmt::format("{{{}, {}, {}}}", axis.inputs(), axis.points(), axis.outputs());
    }

    std::string along_both(const Matrix &y, const Matrix &x) const
    {
        const std::string down = context_.transform(y);
        return down + ", " + context_.transform(x);
    }

    void pack(Int biases, Int weights) const
    {
        const Int spare = (p_.conv.y.size + y_.points()) * p_.conv.x.size * lanes_,
                  width = products_.panel_channels();
        std::vector<Field> fields = filter_fields(context_, step_, p_);
        fields.insert(fields.end(),
                      {{"to_points", Specialized{"filter_points", along_both(y_.filter, x_.filter)}},
                       {"points", points()},
                       {"outputs", padded_outputs()},
                       groups(),
                       {"panel_channels", width},
                       {"biases", biases},
                       {"weights", weights},
                       {"spare", spare}});
        if (p_.scaled)
            fields.push_back({"scaled", p_.scaled->initializer("weights")});
        context_.add_packing(step_.node, "winograd_pack", fields, products_.panels(),
                             spare + (p_.scaled ? points() * p_.in.channels() * width : 0));
    }

    /// Staged inputs come first.
    void lay_out_scratch(Launch &launch, Int strip_cells) const
    {
        const Int pixel_stride = input_pixel_stride(context_, step_, p_, staging_);
        const bool within_line = line() == cells_across();
        const Int lines =
            within_line ? 1 : std::min(cells_down(), ceil_div(strip_cells - 1, cells_across()) + 1);
        const Int columns = within_line ? std::min(strip_cells, cells_across()) : cells_across();
        if (staging_ != Staging::None)
            launch.scratch_floats = p_.conv.y.reach(lines * y_.outputs()) *
                                        p_.conv.x.reach(columns * x_.outputs()) * pixel_stride +
                                    lanes_;
        launch.reserve_scratch("spare", std::max(x_.inputs() * y_.points() * lanes_ +
                                                     (p_.scaled ? points() * input_floats() : 0),
                                                 y_.outputs() * x_.points() * products_.panel_channels()));
        launch.reserve_scratch("zeros", x_.inputs() * p_.conv.x.dilation * pixel_stride + lanes_);
    }

    KernelContext &context_;
    const Step &step_;
    ConvProblem p_;
    FastAxis y_, x_;
    Int lanes_;
    Staging staging_;
    PointProducts products_;
};

std::vector<FastAxis> axis_candidates(const op::Window &window, Int outputs, bool int16)
{
    std::vector<FastAxis> axes;
    for (Int side = 1; side <= std::min(window.size > window.stride ? most_cell_side : 1, outputs); side++) {
        const std::optional<FastAxis> axis = toom_cook(window, side);
        if (axis && (!int16 || side + ceil_div(window.size, window.stride) - 1 <= most_int16_points))
            axes.push_back(*axis);
    }
    return axes;
}

} // namespace

std::vector<Candidate> winograd_candidates(KernelContext &context, const Step &step,
                                           const ConvProblem &problem)
{
    std::vector<Candidate> candidates;
    const bool int16 = problem.scaled && problem.scaled->int16();
    if (problem.scaled && !int16 && !context.target.crossing.in_winograd)
        return candidates;
    const std::vector<FastAxis> xs = axis_candidates(problem.conv.x, problem.out.width(), int16);
    for (const FastAxis &y : axis_candidates(problem.conv.y, problem.out.height(), int16))
        for (const FastAxis &x : xs)
            if (const Winograd way(context, step, problem, y, x);
                y.outputs() * x.outputs() > 1 && way.is_possible())
                candidates.push_back(
                    {way.cost(), [=, &context, &step] {
                         return Winograd(context, step, adopt_products(context, step, problem), y, x).plan();
                     }});
    return candidates;
}

} // namespace ingot
