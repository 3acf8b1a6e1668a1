// Plans templates/conv.h, and chooses between that and the other kernels for convolution.

#include "kernels/conv_problem.h"
#include "kernels/kernels.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

constexpr Int most_chunk_runs = 64; // MOST_CHUNK_RUNS in templates/conv.h

class DirectConv {
public:
    DirectConv(KernelContext &context, const Step &step, ConvProblem problem)
        : context_(context), step_(step), p_(std::move(problem)), lanes_(context.target.lanes)
    {
        const op::Conv &conv = p_.conv;
        staging_ = p_.scaled                                                    ? Staging::Scaled
                   : conv.y.padded() || conv.x.padded() || !step.before.empty() ? Staging::Floats
                                                                                : Staging::None;
        pixel_stride_ = input_pixel_stride(context, step, p_, staging_);
        pixel_floats_ = p_.scaled ? pixel_stride_ : p_.in.channels();
        line_ =
            step.by_lines || (staging_ != Staging::None && lines_are_wide(context.target, p_, pixel_floats_))
                ? p_.out.width()
                : p_.out.pixels();
        tile_ =
            choose_dense_tile(context.target, rows_are_images() ? context.graph.config.most_images() : line_,
                              p_.group_outputs(), p_.scaled, false);
        panels_ = {conv.groups, p_.group_outputs(), std::min(tile_.vectors * lanes_, p_.group_outputs()),
                   taps() * p_.weight_rows()};
        run_taps_ =
            !p_.scaled && conv.x.dilation == 1 && pixel_stride_ == p_.group_inputs() ? conv.x.size : 1;
        run_length_ = p_.scaled ? pixel_stride_ : run_taps_ * p_.group_inputs();
    }

    double cost() const
    {
        const double staged = real(std::min(p_.in.pixels(), p_.out.pixels() * taps()));
        const double staging = p_.scaled                     ? p_.scaled->cycles()
                               : staging_ == Staging::Floats ? 2 * real(p_.in.channels()) / real(lanes_)
                                                             : 0;
        return machine::overlap(product_cycles(), weight_bytes() / context_.weight_bytes_per_cycle()) +
               staged * staging + 2 * real(context_.vectors(p_.out.elements())) +
               context_.byte_price * weight_bytes();
    }

    Launch plan(const std::string &description) const
    {
        Launch launch{"conv",
                      fmt::format("{}; {} tiles of {} x {}", description,
                                  p_.scaled ? p_.scaled->name() : "dense", tile_.rows, panels_.channels),
                      conv_input_fields(context_, step_, p_, staging_)};
        launch.flops = 2 * real(p_.out.elements()) * real(p_.depth());
        launch.float_share = p_.scaled ? 1 / p_.scaled->rate : 1;
        const Chain chain = context_.chain(step_.after);
        const Field layout = panels_.reserve(context_);
        pack_filters(context_, step_, p_, layout, panels_,
                     {1, p_.conv.x.size * p_.group_inputs(), p_.group_inputs()});

        const auto [chunk_runs, chunk_length] = choose_chunk();
        const bool chunked = chunk_runs * chunk_length < taps() / run_taps_ * run_length_;
        launch.grid = choose_grid();
        launch.fields.insert(launch.fields.end(), {{"in.y", y_axis()},
                                                   {"result", View{step_.result}},
                                                   {"operands", chain.operands},
                                                   layout,
                                                   {"line", line_},
                                                   {"run_taps", run_taps_},
                                                   {"run_length", run_length_},
                                                   {"chunk_runs", chunk_runs},
                                                   {"chunk_length", chunk_length},
                                                   {"tiles", tile_set(chain, launch.grid)}});
        if (context_.is_distant(step_.result))
            launch.fields.push_back({"distant_result", 1});
        if (chunked)
            launch.fields.push_back({"partial_tiles", tile_set({}, launch.grid)});
        lay_out_scratch(launch, chunked);
        return launch;
    }

private:
    Int taps() const { return p_.conv.y.size * p_.conv.x.size; }
    Int tiles() const { return p_.out.pixels() / line_ * ceil_div(line_, tile_.rows); }
    Int row_floats() const { return round_up(panels_.channels, lanes_); }
    double weight_bytes() const { return real(panels_.floats(lanes_) * float_bytes); }

    double product_cycles() const
    {
        return tile_.cycles * (p_.scaled ? p_.scaled->steps() : real(p_.group_inputs())) *
                   real(taps() * p_.conv.groups) * real(p_.out.pixels() / line_) +
               real(tiles() * panels_.count()) * machine::call_cycles;
    }

    /// With one pixel an image, a tile's rows are images, and the whole batch shares each weight.
    bool rows_are_images() const { return p_.out.pixels() == 1 && !p_.conv.y.padded(); }

    /// The batch is then one tall image, with a stride of the height of each.
    std::string y_axis() const
    {
        op::Window y = p_.conv.y;
        y.stride = rows_are_images() ? p_.in.height() : y.stride;
        return axis_initializer(
            y, p_.in.height() * (rows_are_images() ? context_.graph.config.most_images() : 1),
            p_.out.height());
    }

    TileSet tile_set(const Chain &chain, const Grid &grid) const
    {
        std::vector<Int> heights = tile_heights(line_, tile_.rows);
        if (grid.images > 1) {
            heights.clear();
            for (Int rows = tile_.rows; rows > 0; rows--)
                heights.push_back(rows);
        }
        const Int ahead = std::min<Int>(ahead_bytes(grid, tiles(), row_floats()), 64);
        const TileCall fill = fill_call(context_.target, tile_, p_.scaled,
                                        {"dense_fill", panels_.floats(lanes_) * float_bytes, ahead});
        return chain.tiles(fill, heights, panels_.channels, panels_.group_channels);
    }

    /// The runs in a chunk, and the inputs of each. One chunk is fetched while another is in use.
    std::pair<Int, Int> choose_chunk() const
    {
        if (p_.scaled)
            return {1, p_.scaled->block_floats()};
        const Int most_inputs =
            std::max<Int>(16, context_.target.caches.l2 / 8 / (row_floats() * float_bytes));
        if (run_length_ > most_inputs)
            return {1, even_piece(run_length_, most_inputs)};
        return {even_piece(taps() / run_taps_, std::min(most_inputs / run_length_, most_chunk_runs)),
                run_length_};
    }

    Grid choose_grid() const
    {
        Workload work = strip_workload(context_.target, p_, tile_.rows, staging_, pixel_floats_);
        work.units = tiles();
        work.panels = panels_.count();
        work.cycles = product_cycles();
        work.weight_bytes = weight_bytes();
        Grid grid = step_.by_lines ? line_grid(p_.out.height()) : divide(context_, work);
        if (!rows_are_images())
            return grid;
        grid.images = context_.graph.config.most_images();
        // Small weights may have too few panels to go round, and each core can keep them all.
        if (weight_bytes() <= real(context_.target.caches.l2) / 2) {
            const auto worth_a_task = static_cast<Int>(least_task_cycles * real(grid.images) / work.cycles);
            grid.least_images = std::min(grid.images, std::max(2 * tile_.rows, worth_a_task));
            grid.thread_tasks = 2;
        }
        return grid;
    }

    /// Staged inputs come first.
    void lay_out_scratch(Launch &launch, bool chunked) const
    {
        const Grid &grid = launch.grid;
        const Int pixels =
            std::max(tile_.rows * ceil_div(tiles(), std::ranges::min(grid.strips)), grid.images);
        const Int later_images = (grid.images - 1) * p_.in.height() * p_.conv.x.extent();
        if (staging_ != Staging::None)
            launch.scratch_floats =
                pixel_stride_ * (staged_pixels(context_.target, p_, pixel_floats_, pixels) + later_images);
        launch.reserve_scratch("sums", chunked ? pixels * row_floats() : 0);
        launch.reserve_scratch("tables", floats_per_pointer * (2 * pixels + 1));
        if (p_.scaled) {
            launch.reserve_scratch("in.spare", lanes_ * round_up(p_.in.channels(), lanes_));
            launch.fields.push_back({"chunk_gap", lanes_ - p_.scaled->tail});
        }
    }

    KernelContext &context_;
    const Step &step_;
    ConvProblem p_;
    Int lanes_;
    Staging staging_ = Staging::None;
    Int pixel_stride_ = 0, pixel_floats_ = 0;
    Int line_ = 0;
    DenseTile tile_;
    Panels panels_;
    Int run_taps_ = 0, run_length_ = 0;
};

/// Of the algorithms, each with each kind of product, whichever costs least.
Launch plan_cheapest(KernelContext &context, const Step &step, const ConvProblem &problem,
                     const std::string &description)
{
    if (groups_in_vector(context.target, problem) > 1)
        return plan_lanewise(context, step, problem, description);
    std::vector<Candidate> candidates;
    if (const auto dots = dots_candidate(context, step, description))
        candidates.push_back(*dots);
    for (const ConvProblem &variant : with_each_product(context, step, problem)) {
        const double cost = DirectConv(context, step, variant).cost();
        candidates.push_back(
            {cost, [=, &context, &step] {
                 return DirectConv(context, step, adopt_products(context, step, variant)).plan(description);
             }});
        if (const auto sparse = sparse_row_candidate(context, step, variant, description, cost))
            candidates.push_back(*sparse);
        if (!step.by_lines)
            std::ranges::move(winograd_candidates(context, step, variant), std::back_inserter(candidates));
    }
    return std::ranges::min_element(candidates, {}, &Candidate::cost)->plan();
}

} // namespace

Launch plan_conv(KernelContext &context, const Step &step, const op::Conv &conv)
{
    ConvProblem problem{conv, context.source(step).shape, context.result(step).shape};
    problem.conv.channels = problem.out.channels(); // with those of its siblings
    const std::string description = problem.text();
    if (problem.is_pointwise() && !step.by_lines) // the image is then one long line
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
