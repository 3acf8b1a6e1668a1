/* What the two products on tensor cores share. A warp holds the sums of one panel by BANDS bands of
 * eight rows. The weights are the A of two mma, whose rows g and g + 8 are outputs 4g + 2m and
 * 4g + 2m + 1 in mma m, and a band is their B. */
#pragma once

#include "runtime/gpu/ptx.h"
#include "templates/gpu/product.h"

enum { TILE_WARPS = 4, BAND = 8, SUMS_STRIDE = LANES + 1 };

/* A TEAM of warps shares a panel and takes turns at its steps. That suits few rows, where the weights
 * are the cost. With many, each warp has its own panel, and all read the same inputs from the cache. */
template <int BANDS, int TEAM>
struct mma_tile {
    enum { BAND_COUNT = BANDS };

    float sums[BANDS][2][4];
    int g, t, panel, first_band, first_step, step_stride;

    __device__ __forceinline__ mma_tile(BOUND b, worker w)
        : sums(), g(w.id / 4 & 7), t(w.id & 3), panel((w.x * TILE_WARPS + w.id / LANES) / TEAM), first_band(w.z * BANDS),
          first_step(w.y * TEAM + w.id / LANES % TEAM), step_stride(b.splits * TEAM)
    {
    }

    /* Adds up the team's sums in shared memory, of which it needs SUMS_STRIDE floats for each row of
     * each warp. Units::restore() takes them to their true scale. */
    template <class Chain, class Units>
    __device__ __forceinline__ void store(BOUND b, worker w) const
    {
        const int rows = BANDS * BAND, warp = w.id / LANES, lane = w.id % LANES, member = warp % TEAM;
        const int64_t output = (int64_t)panel * LANES + lane;

        group_barrier();
        UNROLL for (int band = 0; band < BANDS; band++) {
            UNROLL for (int i = 0; i < 8; i++)
                w.shared[(warp * rows + band * BAND + 2 * t + i % 2) * SUMS_STRIDE + 4 * g + i / 2] = sums[band][i / 4][i % 4];
        }
        group_barrier();
        ROLLED for (int i = member; i < rows && first_band * BAND + i < b.rows && output < b.sizes.outputs; i += TEAM) {
            const int row = first_band * BAND + i;
            float sum = 0;

            UNROLL for (int other = 0; other < TEAM; other++)
                sum += w.shared[((warp - member + other) * rows + i) * SUMS_STRIDE + lane];
            deliver<Chain>(b, w, row, output, Units::restore(b, row, output, sum));
        }
    }
};
