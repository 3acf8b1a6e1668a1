// A whole batch shares each step's weights, but its tensors may leave a cache that holds those of one image.
// Tensors shrink and weights grow through a network, so one cut separates the steps that gain from each.

#include "kernels/machine.h"
#include "passes/lifetimes.h"
#include "passes/passes.h"

namespace ingot {
namespace {

/// For a byte of a working set of this size.
double byte_cycles(const Target &target, Int bytes)
{
    return 1 / (2 * bytes <= target.caches.l2   ? machine::l2_bytes_per_cycle
                : 2 * bytes <= target.caches.l3 ? machine::l3_bytes_per_cycle
                                                : machine::memory_bytes_per_cycle);
}

/// The cycles for each image that a step saves in the lead. They may be negative.
double saving(const Schedule &schedule, const Program &program, size_t index, const Target &target,
              Int images)
{
    const Step &step = schedule.steps[index];
    const Launch &launch = program.inference[index];
    Int bytes = 0;
    for (const TensorId id : step.tensors())
        if (const Tensor &tensor = schedule.tensors[id]; !tensor.argument && !tensor.constant && !tensor.pipe)
            bytes += tensor.shape.elements() * float_bytes;
    const double tensors = real(bytes) * (byte_cycles(target, images * bytes) - byte_cycles(target, bytes));

    // In a whole batch, later images share the weights, or else meet them in a cache, which saves half as
    // much where they are fetched ahead. The images also share the barrier of a large team.
    const double first_read = byte_cycles(target, program.constant_bytes());
    const double weights =
        launch.grid.images > 1 ? first_read : 0.5 * (first_read - byte_cycles(target, launch.weight_bytes));
    return tensors - real(launch.weight_bytes) * weights - (step.joined ? 0 : 4 * machine::barrier_cycles);
}

} // namespace

size_t choose_lead(const Schedule &schedule, const Program &program, const Target &target, Int most_images)
{
    if (most_images == 1)
        return 0;
    std::map<Int, Int> carried_change; // in bytes for each image, by the pass before the cut
    for (const auto &[id, block] : find_lifetimes(schedule)) {
        carried_change[block.first_pass] += block.floats * float_bytes;
        carried_change[block.last_pass] -= block.floats * float_bytes;
    }
    size_t best = 0;
    double saved = 0, most_saved = 0;
    Int pass = 0, carried = 0;
    // Quantized layers read their weights once for a batch, and their records cannot be carried.
    for (size_t i = 0; i < schedule.steps.size() && schedule.steps[i].kind != Step::Kind::Round; i++) {
        saved += saving(schedule, program, i, target, most_images);
        if (schedule.steps[i].joined)
            continue;
        carried += carried_change[pass++];
        if (const double net = saved - 2 * real(carried) * byte_cycles(target, most_images * carried);
            net > most_saved) {
            most_saved = net;
            best = i + 1;
        }
    }
    return best;
}

} // namespace ingot
