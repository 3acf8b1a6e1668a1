#include "kernels/divide.h"

#include "kernels/machine.h"

#include <algorithm>

namespace ingot {
namespace {

/// Two threads share less than two tasks' worth, since one alone would first fetch the other's half of the
/// inputs.
constexpr double least_shared_cycles = 4000;
constexpr double task_cycles = 1000; ///< to take a task and set it up
constexpr Int most_tasks_per_thread = 16;

/// When the slowest thread finishes.
double finish_cycles(const Workload &work, const Target &target, Int strips, Int threads)
{
    const Int rounds = ceil_div(strips * work.panels, threads);
    const double unit = work.cycles / real(work.units * work.panels);
    const double mean_units = real(work.units) / real(strips);
    const double compute =
        unit * (real(rounds) * mean_units +
                real(std::min(rounds, work.panels)) * (real(ceil_div(work.units, strips)) - mean_units));
    const double inputs =
        real(ceil_div(rounds, work.panels)) * (work.input_bytes / real(strips) + work.halo_bytes);
    const bool weights_stay = work.weight_bytes < real(target.caches.l2) / 2;
    const double weights =
        work.weight_bytes * real(weights_stay ? std::min(rounds, work.panels) : rounds) / real(work.panels);
    // Threads never run quite in step, and smaller tasks let them even that out.
    const double straggling = threads > 1 ? 0.05 * unit * mean_units : 0;
    return machine::overlap(compute, weights / machine::memory_bytes_per_cycle) +
           inputs / machine::l3_bytes_per_cycle + straggling + real(rounds) * task_cycles;
}

} // namespace

Grid divide(const KernelContext &context, const Workload &work)
{
    const double total = std::max(work.cycles, work.weight_bytes / machine::l3_bytes_per_cycle);
    const Int worthwhile_tasks =
        static_cast<Int>(std::clamp(total / least_task_cycles, total < least_shared_cycles ? 1.0 : 2.0, 1e6));
    const Int least_strips =
        round_up(ceil_div(work.units, std::min(work.most_units, work.units)), work.strip_multiple);
    Grid grid;
    if (work.can_merge_images && least_strips == 1 && total < least_task_cycles)
        grid.images = std::min(context.graph.config.most_images(),
                               static_cast<Int>(least_task_cycles / (total + 1)) + 1);

    for (size_t tier = 0; tier < tiers; tier++) {
        const Int threads = Int{1} << tier;
        const Int most_strips = std::min({work.units, worthwhile_tasks, least_strips + 4 * threads});
        Int best = least_strips;
        for (Int strips = best; threads > 1 && strips <= most_strips; strips += work.strip_multiple)
            if (finish_cycles(work, context.target, strips, threads) <
                finish_cycles(work, context.target, best, threads))
                best = strips;
        grid.strips[tier] = best;
        const Int most_bands = std::min(worthwhile_tasks, most_tasks_per_thread * threads) / best;
        if (threads > 1 && most_bands > 1)
            grid.bands[tier] =
                std::min(work.panels, most_bands >= threads ? most_bands / threads * threads : most_bands);
    }
    return grid;
}

} // namespace ingot
