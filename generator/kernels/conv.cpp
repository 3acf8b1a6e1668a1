// Plans templates/conv.h.

#include "kernels/kernels.h"
#include "kernels/machine.h"
#include "kernels/winograd.h"

namespace ingot {
namespace {

constexpr Int most_tile_rows = 14;  // MOST_TILE_ROWS in templates/tile.h
constexpr Int most_chunk_runs = 64; // MOST_CHUNK_RUNS in templates/conv.h

/// The choices that differ between the dense and the lanewise inner loop.
struct InnerLoop {
    TileCall fill;
    Panels panels;
    Int rows = 1;
    Int line = 1;
    Int group_inputs = 0, panel_inputs = 0;
    Int run_taps = 1, run_length = 1, rows_per_input = 1;
    Int channel_step = 1, y_step = 1, x_step = 1;
    bool can_split_runs = true;
    double cycles = 0;
};

class DirectConv {
public:
    DirectConv(KernelContext &context, const Step &step, ConvProblem problem)
        : context_(context), step_(step), p_(std::move(problem)), lanes_(context.target.lanes),
          staged_(p_.conv.y.padded() || p_.conv.x.padded() || !step.before.empty() || p_.narrow),
          pixel_stride_(input_pixel_stride(context, step, p_, staging()))
    {
    }

    double cost() const
    {
        const InnerLoop loop = inner_loop();
        const double bytes = real(loop.panels.floats(lanes_) * float_bytes);
        const double calls = real(tile_count(loop) * loop.panels.count()) * machine::call_cycles;
        const double staged_pixels =
            real(std::min(p_.in.pixels(), p_.out.pixels() * p_.conv.y.size * p_.conv.x.size));
        const double staging = p_.narrow ? p_.narrow->cycles()
                               : staged_ ? 2 * real(p_.in.channels()) / real(lanes_)
                                         : 0;
        return machine::overlap(loop.cycles + calls, bytes / machine::memory_bytes_per_cycle) +
               staged_pixels * staging + 2 * real(context_.vectors(p_.out.elements())) +
               context_.byte_price * bytes;
    }

    Launch plan(const std::string &description)
    {
        const InnerLoop loop = inner_loop();
        Launch launch{"conv", fmt::format("{}; {} tiles of {} x {}", description,
                                          p_.narrow             ? "int16"
                                          : loop.can_split_runs ? "dense"
                                                                : "lanewise",
                                          loop.rows, loop.panels.channels)};
        launch.flops = 2 * real(p_.out.elements()) * real(p_.depth());
        launch.float_share = p_.narrow ? 1 / context_.target.int16_rate : 1;
        launch.fields = conv_input_fields(context_, step_, p_, staging());
        launch.fields.push_back({"in.y", y_axis()});
        const Chain chain = context_.chain(step_.after);
        const Field panels = loop.panels.reserve(context_);
        pack(loop, panels);

        const auto [chunk_runs, chunk_length] = choose_chunk(loop);
        const bool chunked = chunk_runs * chunk_length * loop.rows_per_input <
                             (p_.narrow ? p_.conv.y.size * p_.conv.x.size * loop.run_length : p_.depth());
        launch.grid = choose_grid(loop);
        const auto [sums, tables, end] = lay_out_scratch(loop, launch.grid, chunked);
        launch.scratch_floats = end;
        if (p_.narrow) {
            launch.fields.insert(launch.fields.end(),
                                 {{"in.spare", round_up(end, lanes_)}, {"chunk_gap", lanes_ - 1}});
            launch.scratch_floats += lanes_ * (round_up(p_.in.channels(), lanes_) + 1);
        }

        std::vector<Int> heights = tile_heights(loop.line, loop.rows);
        if (launch.grid.images > 1) {
            heights.clear();
            for (Int rows = loop.rows; rows > 0; rows--)
                heights.push_back(rows);
        }
        const auto tiles = [&](const Chain &finish) {
            return finish.tiles(loop.fill, heights, loop.panels.channels, loop.panels.group_channels);
        };
        launch.fields.insert(launch.fields.end(), {{"result", View{step_.result}},
                                                   {"operands", chain.operands},
                                                   panels,
                                                   {"group_inputs", loop.group_inputs},
                                                   {"panel_inputs", loop.panel_inputs},
                                                   {"line", loop.line},
                                                   {"run_taps", loop.run_taps},
                                                   {"run_length", loop.run_length},
                                                   {"rows_per_input", loop.rows_per_input},
                                                   {"chunk_runs", chunk_runs},
                                                   {"chunk_length", chunk_length},
                                                   {"sums", sums},
                                                   {"tables", tables},
                                                   {"tiles", tiles(chain)}});
        if (chunked)
            launch.fields.push_back({"partial_tiles", tiles({})});
        return launch;
    }

private:
    Int groups_in_vector() const
    {
        return std::min(p_.conv.groups, lanes_ / std::max(p_.group_inputs(), p_.group_outputs()));
    }

    Staging staging() const
    {
        return p_.narrow ? Staging::Rounded : staged_ ? Staging::Floats : Staging::None;
    }

    /// With one pixel an image, a tile's rows are images, and the whole batch shares each weight.
    bool rows_are_images() const
    {
        return p_.out.pixels() == 1 && !p_.conv.y.padded() && groups_in_vector() <= 1;
    }

    /// The batch is then one tall image, with a stride of the height of each.
    std::string y_axis() const
    {
        op::Window y = p_.conv.y;
        y.stride = rows_are_images() ? p_.in.height() : y.stride;
        return axis_initializer(
            y, p_.in.height() * (rows_are_images() ? context_.graph.config.most_images() : 1),
            p_.out.height());
    }

    /// The input that a strip may keep in L2, beside the weights and results that pass through.
    Int strip_bytes() const { return context_.target.caches.l2 * 3 / 8; }

    Int input_pixel_bytes() const { return (p_.narrow ? pixel_stride_ : p_.in.channels()) * float_bytes; }

    /// A strip that crosses lines stages them whole, so wide images have strips within a line.
    bool lines_are_wide() const
    {
        return p_.out.height() == 1 ||
               p_.conv.y.reach(2) * p_.conv.x.reach(p_.out.width()) * input_pixel_bytes() > strip_bytes();
    }

    InnerLoop inner_loop() const { return groups_in_vector() > 1 ? lanewise_loop() : dense_loop(); }

    InnerLoop dense_loop() const
    {
        const op::Window &x = p_.conv.x;
        const Int taps = p_.conv.y.size * x.size;
        InnerLoop loop{p_.narrow ? TileCall{"int16_fill", "1"} : TileCall{"dense_fill"}};
        loop.line = staged_ && lines_are_wide() ? p_.out.width() : p_.out.pixels();
        const Int pixels = rows_are_images() ? context_.graph.config.most_images() : loop.line;
        const DenseTile tile = choose_dense_tile(context_.target, pixels, p_.group_outputs());
        loop.rows = tile.rows;
        loop.panels = {p_.conv.groups, p_.group_outputs(),
                       std::min(tile.vectors * lanes_, p_.group_outputs()), taps * p_.weight_rows()};
        loop.group_inputs = p_.group_inputs();
        const bool taps_adjoin = !p_.narrow && x.dilation == 1 && pixel_stride_ == p_.group_inputs();
        loop.run_taps = taps_adjoin ? x.size : 1;
        loop.run_length = p_.narrow ? pixel_stride_ : loop.run_taps * p_.group_inputs();
        loop.x_step = p_.group_inputs();
        loop.y_step = x.size * loop.x_step;
        loop.cycles = tile.cycles * p_.steps(context_.target) * real(taps * p_.conv.groups) *
                      real(p_.out.pixels() / loop.line);
        return loop;
    }

    InnerLoop lanewise_loop() const
    {
        const op::Window &x = p_.conv.x;
        const Int registers = context_.target.registers;
        InnerLoop loop;
        // A run unrolls over all the inputs of its taps, and keeps a weight in a register for each tap.
        loop.run_taps = x.size <= registers / 3 && x.stride <= 4 && x.dilation <= 8 ? x.size : 1;
        const bool one_tap = loop.run_taps == 1;
        loop.fill = {"lanewise_fill",
                     fmt::format("(lanewise_shape){{{}, {}, {}, {}, {}, {}}}", p_.group_inputs(),
                                 p_.group_outputs(), loop.run_taps, one_tap ? 1 : x.stride,
                                 one_tap ? 1 : x.dilation, pixel_stride_ * (one_tap ? x.stride : 1))};
        loop.line = p_.out.width();
        loop.rows = even_piece(loop.line, std::min(most_tile_rows, registers - loop.run_taps - 3));
        loop.panels = {1, p_.conv.channels, groups_in_vector() * p_.group_outputs(), p_.depth()};
        loop.panel_inputs = groups_in_vector() * p_.group_inputs();
        loop.run_length = p_.group_inputs();
        loop.rows_per_input = loop.channel_step = loop.run_taps;
        loop.x_step = one_tap ? p_.group_inputs() : 1;
        loop.y_step = x.size * p_.group_inputs();
        loop.can_split_runs = false;
        loop.cycles = real(p_.out.pixels() * loop.panels.count()) *
                      (real(p_.depth()) / machine::multiplies_per_cycle + 3);
        return loop;
    }

    void pack(const InnerLoop &loop, const Field &panels)
    {
        std::vector<Field> fields = filter_fields(context_, step_, p_);
        fields.insert(
            fields.end(),
            {panels, {"channel_step", loop.channel_step}, {"y_step", loop.y_step}, {"x_step", loop.x_step}});
        context_.add_packing(step_.node, "conv_pack", fields, loop.panels.count(),
                             p_.narrow ? (1 + p_.depth()) * round_up(loop.panels.channels, lanes_) : 0);
    }

    /// The runs in a chunk, and the inputs of each. One chunk is fetched while another is in use.
    std::pair<Int, Int> choose_chunk(const InnerLoop &loop) const
    {
        if (p_.narrow)
            return {1, p_.narrow->block / 2 + lanes_};
        const Int input_bytes = loop.rows_per_input * round_up(loop.panels.channels, lanes_) * float_bytes;
        const Int most_inputs = std::max<Int>(16, context_.target.caches.l2 / 8 / input_bytes);
        if (loop.run_length > most_inputs && loop.can_split_runs)
            return {1, even_piece(loop.run_length, most_inputs)};
        const Int runs = p_.conv.y.size * p_.conv.x.size / loop.run_taps;
        return {even_piece(runs, std::clamp<Int>(most_inputs / loop.run_length, 1, most_chunk_runs)),
                loop.run_length};
    }

    Int tile_count(const InnerLoop &loop) const
    {
        return p_.out.pixels() / loop.line * ceil_div(loop.line, loop.rows);
    }

    Grid choose_grid(const InnerLoop &loop) const
    {
        const op::Conv &conv = p_.conv;
        const Int fresh_inputs = std::min(conv.y.stride, conv.y.size) * std::min(conv.x.stride, conv.x.size);
        const Int pixel_bytes = fresh_inputs * input_pixel_bytes() + loop.panels.channels * float_bytes;
        const Int halo_rows =
            std::max<Int>(0, conv.y.extent() - conv.y.stride) + (staged_ && conv.y.size > 1 ? 1 : 0);
        Workload work{.units = tile_count(loop),
                      .panels = loop.panels.count(),
                      .cycles = loop.cycles,
                      .most_units = std::max<Int>(4, strip_bytes() / (pixel_bytes * loop.rows)),
                      .strip_multiple = staged_ && lines_are_wide() ? p_.out.height() : 1,
                      .input_bytes = real(p_.out.pixels() * fresh_inputs * input_pixel_bytes()),
                      .halo_bytes =
                          lines_are_wide() ? 0 : real(halo_rows * p_.in.width() * input_pixel_bytes()),
                      .weight_bytes = real(loop.panels.floats(lanes_) * float_bytes)};
        Grid grid = divide(context_, work);
        if (rows_are_images())
            grid.images = context_.graph.config.most_images();
        return grid;
    }

    /// Staged inputs come first. Returns where the sums and the tables begin, and the end.
    std::array<Int, 3> lay_out_scratch(const InnerLoop &loop, const Grid &grid, bool chunked) const
    {
        const Int tiles = ceil_div(tile_count(loop), *std::ranges::min_element(grid.strips));
        const Int pixels = std::max(tiles * loop.rows, grid.images);
        const Int width = p_.out.width();
        const Int lines = std::min(p_.out.height(), ceil_div(pixels - 1, width) + 1);
        const Int staged_pixels = lines_are_wide()
                                      ? p_.conv.y.reach(1) * p_.conv.x.reach(std::min(pixels, width))
                                      : p_.conv.y.reach(lines) * p_.conv.x.reach(width);
        const Int sums =
            staged_ ? round_up((staged_pixels + (grid.images - 1) * p_.in.height() * p_.conv.x.extent()) *
                                   pixel_stride_,
                               lanes_)
                    : 0;
        const Int tables = sums + (chunked ? pixels * round_up(loop.panels.channels, lanes_) : 0);
        return {sums, tables, tables + floats_per_pointer * (2 * pixels + 1)};
    }

    KernelContext &context_;
    const Step &step_;
    ConvProblem p_;
    Int lanes_;
    bool staged_;
    Int pixel_stride_;
};

/// Of direct and Winograd, each in float32 and in int16, whichever costs least.
Launch plan_cheapest(KernelContext &context, const Step &step, const ConvProblem &problem,
                     const std::string &description)
{
    std::vector<Candidate> candidates;
    for (const ConvProblem &variant : in_each_precision(context, problem)) {
        DirectConv direct(context, step, variant);
        candidates.push_back({direct.cost(), [=]() mutable { return direct.plan(description); }});
        std::ranges::move(winograd_candidates(context, step, variant), std::back_inserter(candidates));
    }
    return std::ranges::min_element(candidates, {}, &Candidate::cost)->plan();
}

} // namespace

Launch plan_conv(KernelContext &context, const Step &step, const op::Conv &conv)
{
    ConvProblem problem{conv, context.source(step).shape, context.result(step).shape};
    const std::string description = problem.text();
    // Where outputs and inputs correspond one to one, the image is one long line.
    const auto pointwise = [](const op::Window &w) { return w.size == 1 && w.stride == 1 && !w.padded(); };
    if (pointwise(conv.y) && pointwise(conv.x))
        for (Shape *shape : {&problem.in, &problem.out})
            *shape = {{shape->channels(), 1, shape->pixels()}};
    return plan_cheapest(context, step, problem, description);
}

Launch plan_fully_connected(KernelContext &context, const Step &step)
{
    const Tensor &source = context.source(step);
    const Shape &out = context.result(step).shape;
    const ConvProblem problem{
        {out.channels(), {}, {source.rows()}}, {{source.channels(), 1, source.rows()}}, out};
    return plan_cheapest(context, step, problem,
                         fmt::format("fully connected, {} -> {}", source.shape.text(), out.channels()));
}

} // namespace ingot
