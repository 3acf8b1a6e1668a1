#include "kernels/winograd.h"

#include "kernels/machine.h"

namespace ingot {
namespace {

constexpr Int most_cell_side = 7;

/// Transforms magnify the rounding of int16, and the more so the more points they have.
constexpr Int most_narrow_points = 5;

/// One choice of cell, with the tile and the strips that suit it.
class Winograd {
public:
    Winograd(KernelContext &context, const Step &step, const ConvProblem &problem, FastAxis y, FastAxis x)
        : context_(&context), step_(&step), p_(problem), y_(std::move(y)), x_(std::move(x)),
          lanes_(context.target.lanes), staged_(!step.before.empty() || problem.in.channels() % lanes_ != 0),
          cells_down_(ceil_div(problem.out.height(), y_.outputs())),
          cells_across_(ceil_div(problem.out.width(), x_.outputs()))
    {
        // A strip that crosses lines stages them whole, so wide images have strips within a line.
        const Int staged_line_bytes = y_.inputs() * problem.in.width() * problem.in.channels() * float_bytes;
        line_ = staged_ && staged_line_bytes > context.target.caches.l2 / 8 ? cells_across_ : cells();
        tile_ = choose_dense_tile(context.target, line_, problem.conv.channels);

        // Points stay in L2. Weights that are too large to stay with them come again for each strip.
        const Int cell_bytes = points() * (cell_floats() + panel_channels()) * float_bytes;
        const Int l2 = context.target.caches.l2;
        const Int room =
            weight_bytes() <= l2 / 2 ? std::min(l2 / 3, l2 * 3 / 4 - weight_bytes()) : l2 * 5 / 8;
        const Int least_tiles =
            weight_bytes() <= l2 / 2
                ? 1
                : ceil_div(weight_bytes() > context.target.caches.l3 / 4 ? 32 : 16, tile_.rows);
        most_tiles_ = std::max(least_tiles, room / (cell_bytes * tile_.rows));
        crowding_ = std::clamp(
            real(std::min(most_tiles_, tiles()) * tile_.rows * cell_bytes) / real(l2) - 0.4, 0.0, 0.7);
    }

    double cost() const
    {
        const double again =
            weight_bytes() <= context_->target.caches.l2 / 2 ? 0 : real(ceil_div(tiles(), most_tiles_) - 1);
        const double weights = real(weight_bytes()) *
                               (1 / machine::memory_bytes_per_cycle + again / machine::l3_bytes_per_cycle);
        // The more points a transform has, the more arithmetic each of them takes.
        const double arithmetic = 0.7 + 0.04 * real(y_.points() + x_.points());
        return machine::overlap(product_cycles(), weights) +
               (input_cycles() + output_cycles()) * (arithmetic + crowding_) +
               context_->byte_price * real(weight_bytes());
    }

    Launch plan() const
    {
        KernelContext &context = *context_;
        const Int outputs = p_.conv.channels;
        Launch launch{"winograd", fmt::format("{}; Winograd cells of {}x{} in {}tiles of {} x {}", p_.text(),
                                              y_.outputs(), x_.outputs(), p_.narrow ? "int16 " : "",
                                              tile_.rows, panel_channels())};
        launch.flops = 2 * real(points() * cells()) * real(p_.in.channels() * outputs);
        launch.float_share = p_.narrow ? 1 / context.target.int16_rate : 1;
        const Staging staging = staged_ ? Staging::Floats : Staging::None;
        launch.fields = conv_input_fields(context, *step_, p_, staging);
        launch.fields.push_back({"in.y", axis_initializer(p_.conv.y, p_.in.height(), p_.out.height())});
        if (p_.narrow)
            launch.fields.push_back({"narrow", p_.narrow->initializer("round_inputs")});

        const Int biases = context.reserve_constants(round_up(outputs, lanes_));
        Chain chain = context.chain(step_->after);
        chain.calls.insert(chain.calls.begin(), {"tile_bias", fmt::format("at, {}", chain.operands.size())});
        chain.operands.push_back({std::nullopt, biases});
        const Int weights = context.reserve_constants(weight_bytes() / float_bytes);
        pack(biases, weights);

        launch.grid = divide(context, {.units = tiles(),
                                       .panels = ceil_div(outputs, panel_channels()),
                                       .cycles = product_cycles() + output_cycles(),
                                       .most_units = most_tiles_,
                                       .strip_multiple = cells() / line_,
                                       .input_bytes = input_cycles() * machine::l3_bytes_per_cycle,
                                       .weight_bytes = real(weight_bytes())});
        lay_out_scratch(launch, input_pixel_stride(context, *step_, p_, staging));

        const Int fetches = ceil_div(tile_.vectors * lanes_, 16 * std::min(tiles(), most_tiles_));
        const Int last_width = (p_.out.width() - 1) % x_.outputs() + 1;
        launch.fields.insert(
            launch.fields.end(),
            {{"result", View{step_->result}},
             {"operands", chain.operands},
             {"outputs", outputs},
             {"weights", weights},
             {"chunk", p_.narrow ? p_.narrow->block
                                 : even_piece(p_.in.channels(),
                                              std::max<Int>(16, context.target.caches.l1 * 3 / 8 /
                                                                    (panel_channels() * float_bytes)))},
             {"line", line_},
             {"cell_floats", cell_floats()},
             {"product_tiles",
              Chain().tiles({p_.narrow ? "int16_fill" : "product_fill", std::to_string(fetches)},
                            tile_heights(line_, tile_.rows), panel_channels(), round_up(outputs, lanes_))},
             {"tiles",
              chain.tiles({"elementwise_fill"}, {x_.outputs(), last_width}, panel_channels(), outputs)}});
        add_axes(launch.fields, false);
        return launch;
    }

    /// The finishing tile holds a line of a cell.
    bool fits_registers() const { return x_.outputs() * tile_.vectors <= 32; }

private:
    Int cells() const { return cells_down_ * cells_across_; }
    Int points() const { return y_.points() * x_.points(); }
    Int tiles() const { return cells() / line_ * ceil_div(line_, tile_.rows); }
    Int input_floats() const { return round_up(p_.in.channels(), lanes_); }
    Int cell_floats() const { return p_.narrow ? p_.narrow->pixel_floats() : input_floats(); }
    Int panel_channels() const { return tile_.vectors * lanes_; }
    Int output_vectors() const { return ceil_div(p_.conv.channels, lanes_); }
    Int weight_bytes() const { return points() * p_.weight_rows() * output_vectors() * lanes_ * float_bytes; }

    double product_cycles() const
    {
        const double calls = real(tiles() * ceil_div(output_vectors(), tile_.vectors));
        return real(points()) * (tile_.cycles * p_.steps(context_->target) * real(cells() / line_) +
                                 calls * machine::call_cycles + 1.5 * real(cells() * output_vectors()));
    }

    /// A vector of a transform costs about a cycle in L1, and two if it goes to or comes from L2.
    double input_cycles() const
    {
        const Int down = y_.points() * ceil_div(x_.inputs() * p_.in.channels(), lanes_);
        return real(cells()) * (1.3 * real(down) +
                                real(points()) * (2.5 * real(input_floats() / lanes_) +
                                                  (p_.narrow ? p_.narrow->cycles() : 0)) +
                                4 * machine::call_cycles);
    }

    double output_cycles() const
    {
        const double vector = 1.7 * real(points()) + real(y_.outputs() * (x_.points() + 2 * x_.outputs()));
        return real(cells()) *
               (vector * real(output_vectors()) +
                real(ceil_div(output_vectors(), tile_.vectors) * (2 + y_.outputs())) * machine::call_cycles);
    }

    void add_axes(std::vector<Field> &fields, bool for_packing) const
    {
        for (const auto &[name, axis] : {std::pair{std::string("y."), &y_}, {"x.", &x_}}) {
            fields.insert(fields.end(), {{name + "inputs", axis->inputs()},
                                         {name + "points", axis->points()},
                                         {name + "outputs", axis->outputs()}});
            if (for_packing)
                fields.push_back({name + "filter", axis->filter});
            else
                fields.insert(fields.end(), {{name + "input", axis->input}, {name + "output", axis->output}});
        }
    }

    void pack(Int biases, Int weights) const
    {
        std::vector<Field> fields = filter_fields(*context_, *step_, p_);
        fields.insert(fields.end(), {{"outputs", p_.conv.channels},
                                     {"panel_channels", panel_channels()},
                                     {"biases", biases},
                                     {"weights", weights}});
        add_axes(fields, true);
        const Int spare = (p_.conv.y.size + y_.points()) * p_.conv.x.size * lanes_;
        fields.push_back({"spare", spare});
        context_->add_packing(step_->node, "winograd_pack", fields,
                              ceil_div(p_.conv.channels, panel_channels()),
                              spare + (p_.narrow ? points() * p_.in.channels() * panel_channels() : 0));
    }

    void lay_out_scratch(Launch &launch, Int pixel_stride) const
    {
        const Int cells = tile_.rows * ceil_div(tiles(), std::ranges::min(launch.grid.strips));
        const bool within_line = line_ == cells_across_;
        const Int lines = within_line ? 1 : std::min(cells_down_, ceil_div(cells - 1, cells_across_) + 1);
        const Int staged_pixels =
            p_.conv.y.reach(lines * y_.outputs()) *
            p_.conv.x.reach((within_line ? std::min(cells, cells_across_) : cells_across_) * x_.outputs());
        // An odd number of cache lines spreads the points over all the sets.
        const auto pitch = [](Int floats) { return ceil_div(floats, 32) * 32 + 16; };
        const Int input_pitch = pitch(cells * cell_floats());
        const Int product_pitch = pitch(cells * panel_channels());
        launch.fields.insert(launch.fields.end(),
                             {{"input_pitch", input_pitch}, {"product_pitch", product_pitch}});
        launch.scratch_floats = staged_ ? staged_pixels * pixel_stride + lanes_ : 0;
        launch.reserve_scratch("inputs", points() * input_pitch);
        launch.reserve_scratch("products", points() * product_pitch);
        launch.reserve_scratch(
            "spare",
            std::max(y_.points() * ((x_.inputs() + (p_.narrow ? x_.points() : 0)) * input_floats() + lanes_),
                     y_.outputs() * (x_.points() + x_.outputs()) * panel_channels()));
        launch.reserve_scratch("zeros", x_.inputs() * pixel_stride + lanes_);
        launch.reserve_scratch("windows", floats_per_pointer * (2 * cells + 1));
    }

    KernelContext *context_;
    const Step *step_;
    ConvProblem p_;
    FastAxis y_, x_;
    Int lanes_;
    bool staged_;
    Int cells_down_, cells_across_;
    Int line_ = 0;
    DenseTile tile_;
    Int most_tiles_ = 0;
    double crowding_ = 0; ///< how much slower the transforms are, as their points fill L2
};

std::vector<FastAxis> axis_candidates(const op::Window &window, Int outputs, bool narrow)
{
    std::vector<FastAxis> axes;
    for (Int side = 1; side <= std::min(window.size > window.stride ? most_cell_side : 1, outputs); side++)
        if (const std::optional<FastAxis> axis = toom_cook(window, side);
            axis && (!narrow || side + ceil_div(window.size, window.stride) - 1 <= most_narrow_points))
            axes.push_back(*axis);
    return axes;
}

} // namespace

std::vector<Candidate> winograd_candidates(KernelContext &context, const Step &step,
                                           const ConvProblem &problem)
{
    std::vector<Candidate> candidates;
    if (problem.conv.groups > 1)
        return candidates;
    const bool narrow = problem.narrow.has_value();
    const std::vector<FastAxis> xs = axis_candidates(problem.conv.x, problem.out.width(), narrow);
    for (const FastAxis &y : axis_candidates(problem.conv.y, problem.out.height(), narrow))
        for (const FastAxis &x : xs)
            if (const Winograd way(context, step, problem, y, x);
                y.outputs() * x.outputs() > 1 && way.fits_registers())
                candidates.push_back({way.cost(), [way] { return way.plan(); }});
    return candidates;
}

} // namespace ingot
