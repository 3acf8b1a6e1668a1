#include "passes/passes.h"

#include "kernels/kernels.h"
#include "support/overloaded.h"

#include <cmath>
#include <span>

namespace ingot {
namespace {

/// Floats after a thread's own records, as the last tile prefetches those of another.
constexpr Int records_margin = 3 * kib;

Launch choose_kernel(KernelContext &context, const Step &step)
{
    if (step.kind == Step::Kind::Elementwise)
        return step.by_planes ? plan_planar_elementwise(context, step) : plan_elementwise(context, step);
    if (step.kind == Step::Kind::Transpose)
        return plan_remap(context, step);
    if (step.kind == Step::Kind::Round)
        return plan_round(context, step);
    return match(
        context.graph[step.node].operation,
        [&](const op::Conv &conv) {
            return (step.by_planes ? plan_planar_conv : plan_conv)(context, step, conv);
        },
        [&](const op::FullyConnected &) { return plan_fully_connected(context, step); },
        [&](const op::QuantizedLinear &layer) { return plan_quantized(context, step, layer); },
        [&](const op::Hadamard &layer) { return plan_hadamard(context, step, layer); },
        [&](const op::Pooling &pool) {
            return (step.by_planes ? plan_planar_pool : plan_pool)(context, step, pool);
        },
        [&](const op::Softmax &layer) { return plan_softmax(context, step, layer); },
        [&](const op::Resample &layer) {
            return (step.by_planes ? plan_planar_resample : plan_resample)(context, step, layer);
        },
        [&](const auto &) { return plan_remap(context, step); });
}

/// Where the scratch memory of every kernel in a pass ends.
Int scratch_end(std::span<const Launch> launches)
{
    return round_up(std::ranges::max(launches, {}, &Launch::scratch_floats).scratch_floats,
                    cache_line_floats);
}

/// Gives the pipes their buffers. Each task computes the lines at its edges again, so there are no more tasks
/// than the threads need.
void lay_out_pipeline(const Schedule &schedule, std::span<const Step> steps, std::span<Launch> launches)
{
    Int end = scratch_end(launches);
    for (size_t i = 0; i + 1 < steps.size(); i++) {
        const Tensor &tensor = schedule.tensors[steps[i].result];
        launches[i].pipe_buffer = end;
        end += round_up(tensor.pipe->capacity * tensor.shape.width() * tensor.stride, cache_line_floats);
    }
    const Int lines = schedule.tensors[steps.back().result].shape.height();
    Grid grid;
    for (size_t tier = 1; tier < tiers; tier++)
        grid.strips[tier] = std::min(lines, (Int{1} << tier) * (lines >= Int{32} << tier ? 2 : 1));
    for (Launch &launch : launches) {
        launch.grid = grid;
        launch.scratch_floats = end;
    }
}

/// Quantized siblings take the finest of their divisions. A band that is past a step's end is empty for it.
void lay_out_siblings(KernelContext &context, std::span<const Step> steps, std::span<Launch> launches)
{
    const Schedule &schedule = context.schedule;
    Grid grid = launches.back().grid;
    Int own_floats = 0; // of an image's records in each thread
    for (size_t i = 0; i < steps.size(); i++) {
        if (steps[i].kind == Step::Kind::Round) {
            own_floats += schedule.tensors[steps[i].result].shape.elements();
        } else {
            grid.bands = std::max(grid.bands, launches[i].grid.bands);
            grid.most_bands = std::max(grid.most_bands, launches[i].grid.most_bands);
            grid.image_bands = std::max(grid.image_bands, launches[i].grid.image_bands);
            grid.images = std::min(grid.images, launches[i].grid.images);
            grid.least_images = std::max(grid.least_images, launches[i].grid.least_images);
        }
    }
    // Records should fit L2. Groups of up to twice the least still have the least when they are even.
    if (grid.least_images)
        grid.images = std::min(grid.images, std::max(2 * *grid.least_images,
                                                     context.target.caches.l2 / float_bytes / own_floats));
    Int end = scratch_end(launches);
    for (const Step &step : steps)
        if (const Tensor &tensor = schedule.tensors[step.result]; tensor.per_thread) {
            context.program.scratch_offsets[step.result] = end;
            end += round_up(grid.images * tensor.shape.elements(), cache_line_floats);
        }
    if (own_floats > 0)
        end += records_margin;
    for (Launch &launch : launches) {
        launch.grid = grid;
        launch.scratch_floats = end;
    }
}

void finish_passes(KernelContext &context)
{
    const Schedule &schedule = context.schedule;
    std::vector<Launch> &launches = context.program.inference;
    const std::vector<size_t> starts = schedule.pass_starts();
    for (size_t i = 0; i + 1 < starts.size(); i++) {
        const size_t first = starts[i], end = starts[i + 1];
        const std::span<const Step> steps = std::span(schedule.steps).subspan(first, end - first);
        const std::span<Launch> pass = std::span(launches).subspan(first, end - first);
        if (steps.front().by_lines)
            lay_out_pipeline(schedule, steps, pass);
        else if (pass.size() > 1)
            lay_out_siblings(context, steps, pass);
    }
}

Program choose_all(KernelContext context)
{
    for (const Step &step : context.schedule.steps) {
        const Int constants_before = context.program.constant_floats;
        Launch launch = choose_kernel(context, step);
        launch.node = step.node;
        launch.joined = step.joined;
        launch.weight_bytes = (context.program.constant_floats - constants_before) * float_bytes;
        context.program.inference.push_back(launch);
    }
    finish_passes(context);
    return context.program;
}

} // namespace

Program choose_kernels(const Graph &graph, const Interface &interface, const Schedule &schedule,
                       const Target &target)
{
    // Transformed weights are larger than the parameters. Raise their price until the Net is within its
    // budget, so that the layers which gain least for their bytes are the first to give them up.
    const Int budget = std::max(3 * interface.params_bytes, interface.params_bytes + 16'000'000) - 2 * mib;
    const auto fits = [&](const Program &program) { return program.constant_bytes() <= budget; };
    Program best = choose_all({graph, interface, schedule, target});
    if (fits(best))
        return best;
    double low = 1.0 / 1024, high = 256;
    best = choose_all({graph, interface, schedule, target, high});
    while (fits(best) && high > 1.06 * low) {
        const double price = std::sqrt(low * high);
        Program program = choose_all({graph, interface, schedule, target, price});
        (fits(program) ? high : low) = price;
        if (fits(program))
            best = std::move(program);
    }
    return best;
}

} // namespace ingot
