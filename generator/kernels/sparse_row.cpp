// Plans templates/sparse_row.h.

#include "graph/limits.h"
#include "kernels/conv_problem.h"
#include "kernels/machine.h"

namespace ingot {
namespace {

constexpr Int fetch_lines = 96;        // FETCH_LINES in templates/sparse_row.h
constexpr double listing_cycles = 1.5; ///< for each input

/// Memory serves long rows better, and threads need enough panels to share.
Int panel_channels(const Target &target, Int outputs)
{
    const Int vectors = std::clamp(outputs / target.lanes / 8, target.registers / 4, target.registers / 2);
    return round_up(even_piece(outputs, vectors * target.lanes), target.lanes);
}

bool follows_relu(const Graph &graph, NodeId layer)
{
    const Node *source = &graph.input_of(graph[layer]);
    while (source->is<op::Reshape>() || source->is<op::Transpose>() || source->is<op::Pooling>())
        source = &graph.input_of(*source);
    const auto *activation = std::get_if<op::Activation>(&source->operation);
    return activation != nullptr && activation->slope == 0 &&
           (activation->kind == op::Activation::Kind::ReLU || activation->kind == op::Activation::Kind::Clip);
}

Launch plan_sparse_row(KernelContext &context, const Step &step, const ConvProblem &p,
                       const std::string &description)
{
    const Int outputs = p.conv.channels;
    const Panels panels{1, outputs, std::min(outputs, panel_channels(context.target, outputs)), p.depth()};
    const Chain chain = context.chain(step.after);
    const Field layout = panels.reserve(context);
    pack_filters(context, step, p, layout, panels, {1, p.conv.x.size * p.in.channels(), p.in.channels()});

    Launch launch{"sparse_row",
                  fmt::format("{}; sparse tiles of 1 x {}", description, panels.channels),
                  {{"source", View{step.sources[0]}},
                   {"result", View{step.result}},
                   {"operands", chain.operands},
                   {"pixels", p.in.pixels()},
                   {"channels", p.in.channels()},
                   layout,
                   {"tiles", chain.tiles({"sparse_fill"}, {1}, panels.channels, outputs)}}};
    const double bytes = real(panels.floats(context.target.lanes) * float_bytes);
    launch.grid = divide(
        context,
        {.panels = panels.count(), .cycles = bytes / machine::l2_bytes_per_cycle, .weight_bytes = bytes});
    launch.scratch_floats = floats_per_pointer + 2 * (p.depth() + fetch_lines);
    launch.flops = 2 * real(outputs) * real(p.depth());
    return launch;
}

} // namespace

std::optional<Candidate> sparse_row_candidate(KernelContext &context, const Step &step, const ConvProblem &p,
                                              const std::string &description, double dense_cost)
{
    const auto covers = [](const op::Window &w, Int inputs) { return w.size == inputs && !w.padded(); };
    if (context.graph.config.most_images() > 1 || !covers(p.conv.y, p.in.height()) ||
        !covers(p.conv.x, p.in.width()) || p.conv.groups > 1 || p.scaled || !step.before.empty() ||
        p.depth() > limits::integer)
        return std::nullopt;
    // A ReLU leaves half the inputs. Where the weights come from beyond L2, its long rows pay for the list.
    const bool far = p.depth() * p.conv.channels * float_bytes > context.target.caches.l2;
    const double share = follows_relu(context.graph, step.node) ? 0.5 : far ? 0.9 : 1;
    return Candidate{share * dense_cost + listing_cycles * real(p.depth()),
                     [=, &context, &step] { return plan_sparse_row(context, step, p, description); }};
}

} // namespace ingot
