#include "passes/passes.h"

namespace ingot {
namespace {

constexpr Int most_pipes = 7; // MOST_PIPES in runtime/pipeline.h

/// Shorter or fewer lines than this make poor tiles and poor tasks.
constexpr Int least_side = 14;

/// The rows that a step reads for a line of its result, if it loses nothing by going line by line.
/// Winograd needs several lines at once, so convolutions that it could serve stay out.
std::optional<op::Window> line_window(const Graph &graph, const Schedule &schedule, const Step &step,
                                      const Target &target)
{
    const Shape &in = schedule.tensors[step.sources[0]].shape, &out = schedule.tensors[step.result].shape;
    if (step.kind != Step::Kind::Layer || step.by_planes || out.rank() != 3 ||
        std::min(out.height(), out.width()) < least_side ||
        std::ranges::any_of(step.tensors(), [&](TensorId id) {
            return schedule.tensors[schedule.owner(id)].argument.has_value();
        }))
        return std::nullopt;
    if (const auto *pool = std::get_if<op::Pooling>(&graph[step.node].operation))
        return pool->y;
    const auto *conv = std::get_if<op::Conv>(&graph[step.node].operation);
    if (conv != nullptr && std::max(conv->y.before, conv->y.after) < conv->y.extent() &&
        (conv->y.size * conv->x.size == 1 || conv->groups > 1 || 2 * in.channels() <= target.lanes))
        return conv->y;
    return std::nullopt;
}

Int weight_bytes(const Graph &graph, const Step &step)
{
    Int bytes = param_bytes(graph, step.node);
    for (const Step &sibling : step.siblings)
        bytes += weight_bytes(graph, sibling);
    return bytes;
}

} // namespace

Schedule form_pipelines(const Graph &graph, Schedule schedule, const Target &target)
{
    std::vector<int> uses(schedule.tensors.size());
    for (const Step &step : schedule.steps)
        for (const TensorId id : step.tensors())
            uses[schedule.owner(id)]++;

    Int length = 0;
    Int held_bytes = 0; // by the pipeline so far, with its weights
    for (size_t i = 0; i + 1 < schedule.steps.size(); i++) {
        Step &writer = schedule.steps[i], &reader = schedule.steps[i + 1];
        Tensor &between = schedule.tensors[writer.result];
        const std::optional<op::Window> window = line_window(graph, schedule, reader, target);
        held_bytes = length == 0 ? weight_bytes(graph, writer) : held_bytes;
        if (window && reader.sources[0] == writer.result && uses[writer.result] == 2 && length < most_pipes &&
            line_window(graph, schedule, writer, target)) {
            // Room for twice the window makes the moving of lines rare.
            const Pipe pipe{length, *window,
                            2 * window->extent() - std::min(window->stride, window->extent())};
            const Int line_bytes = between.shape.width() * between.stride * float_bytes;
            held_bytes += pipe.capacity * line_bytes + weight_bytes(graph, reader);
            if (between.shape.height() * line_bytes > target.caches.l2 / 2 &&
                held_bytes <= target.caches.l2 * 3 / 4) {
                between.pipe = pipe;
                writer.joined = writer.by_lines = reader.by_lines = true;
            }
        }
        length = between.pipe ? length + 1 : 0;
    }
    return schedule;
}

} // namespace ingot
