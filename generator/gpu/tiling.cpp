#include "gpu/tiling.h"

#include <algorithm>

namespace ingot::gpu {
namespace {

constexpr Int line_pitch = 36;   // LINE_PITCH in templates/gpu/ring.h
constexpr Int band_floats = 512; // BAND_WORDS in templates/gpu/mma_inputs.h
constexpr Int sums_pitch = 36;   // SUMS_PITCH in templates/gpu/mma.h
constexpr Int wgmma_bands = 8;   // WGMMA_BANDS in runtime/gpu/wgmma.h
constexpr Int wgmma_warps = 4;
constexpr Int schedulers = 4; // of a multiprocessor, each with a tensor core
constexpr Int most_splits = 32;

// Small groups leave room for those of the next launch, which then fetch their first weights early.
constexpr Int most_warps = 8, most_ahead = 2;

/// step_lines() in templates/gpu/ring.h.
Int step_lines(const Blocking &b)
{
    return b.block > step_places ? b.head + b.body * step_places / b.block
                                 : b.words() * step_places / b.block;
}

/// Gives the ring the slots that it can use and that fit, unless those are too few.
std::optional<MmaPlan> fit(const ProductShape &shape, Tiling tiling, const Card &card)
{
    const bool wgmma = card.wgmma && tiling.bands % wgmma_bands == 0;
    const Int warps = tiling.panels * tiling.team, room = card.shared_bytes / float_bytes;
    const Int slot =
        tiling.team * tiling.bands * band_floats + warps * step_lines(shape.blocking) * line_pitch;
    const Int sums = warps * tiling.bands * band_rows * sums_pitch;
    const Int busy_slots = wgmma ? 2 : 1, turns = ceil_div(shape.steps, tiling.splits * tiling.team);
    tiling.slots = std::min(room / slot, busy_slots + std::min(turns, most_ahead));
    if (tiling.slots <= busy_slots || sums > room || (wgmma && tiling.panels % wgmma_warps != 0))
        return std::nullopt;
    return MmaPlan{tiling, std::max(tiling.slots * slot, sums)};
}

/// In cycles, with rates that rank tilings as an H100 does on Q4_0.
/// Groups that fit on a multiprocessor together share its turns.
double estimate(const ProductShape &shape, Int rows, const MmaPlan &plan, const Card &card)
{
    const Tiling &t = plan.tiling;
    const Int groups = ceil_div(shape.panels, t.panels) * t.splits * ceil_div(rows, t.bands * band_rows);
    const Int queued = ceil_div(groups, card.multiprocessors);
    const Int together = std::min({queued, card.shared_bytes / (plan.shared_floats * float_bytes),
                                   most_mma_threads(t.bands) / (t.panels * t.team * lanes)});
    const Int warps = together * t.panels * t.team;
    const double step =
        std::max(300 + 30 * real(t.bands), (card.wgmma && t.bands >= wgmma_bands ? 70 : 110) * real(t.bands));
    const double arithmetic = real(ceil_div(warps, schedulers)) * step + 300;
    const double bytes = real(float_bytes * (together * t.team * t.bands * band_floats +
                                             warps * step_lines(shape.blocking) * lanes));
    const double turn = std::max(arithmetic, bytes / 40);
    const double group = real(ceil_div(shape.steps, t.splits * t.team)) * turn + 1500 + 300 * real(t.bands);
    const double partial_bytes = real(t.splits * rows * shape.panels * lanes * float_bytes);
    return real(ceil_div(queued, together)) * group + (t.splits > 1 ? 3000 + partial_bytes / 1500 : 0);
}

} // namespace

Int most_mma_threads(Int bands) { return bands < wgmma_bands ? 512 : 256; }

MmaPlan tile_mma(const ProductShape &shape, Int rows, const Card &card)
{
    std::optional<MmaPlan> best;
    double least = 0;
    for (Int bands = 1; bands <= 16 && (bands == 1 || bands / 2 * band_rows < rows); bands *= 2)
        for (Int panels = 1; panels <= most_warps; panels++)
            for (Int team = 1; team * panels <= most_warps; team++)
                for (Int splits = 1; splits <= std::min(most_splits, ceil_div(shape.steps, team)); splits++) {
                    const std::optional<MmaPlan> plan = fit(shape, {splits, panels, team, bands}, card);
                    const double cycles = plan ? estimate(shape, rows, *plan, card) : 0;
                    if (plan && (!best || cycles < least)) {
                        best = plan;
                        least = cycles;
                    }
                }
    return best.value();
}

} // namespace ingot::gpu
