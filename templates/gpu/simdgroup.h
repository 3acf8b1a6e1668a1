/* Metal's product with a batch, in floats. Four SIMD groups take one panel by 32 rows. Each decodes a
 * slice of the step into shared memory, which has STEP x LANES floats, and then multiplies eight rows
 * by the whole step. */
#pragma once

#include "templates/gpu/product.h"

template <class Format, class Chain>
INLINE void product_simdgroup(BOUND b, worker w)
{
    const format f = Format::get();
    const int warp = w.id / LANES, lane = w.id % LANES, first_row = 8 * (w.z * STEP_SLICES + warp);
    GLOBAL const float *rows = b.scratch + b.sizes.staged + first_row * places_of(b);
    SHARED float *mine = w.shared + warp * SLICE * LANES;
    metal::simdgroup_float8x8 sums[LANES / 8], inputs, weights;

    UNROLL for (int i = 0; i < LANES / 8; i++)
        sums[i] = metal::make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        ROLLED for (int step = w.y; step < b.weights.steps; step += b.tiling.splits) {
            const slice_ref s = slice_at(f, b, pass, w.x, step * STEP_SLICES + warp);

            UNROLL for (int input = 0; input < SLICE; input++)
                mine[input * LANES + lane] = slice_weight(f, s, lane, input);
            group_barrier();
            for (int place = 0; place < STEP && first_row < b.rows; place += 8) {
                metal::simdgroup_load(inputs, rows + (int64_t)step * STEP + place, (ulong)places_of(b));
                UNROLL for (int i = 0; i < LANES / 8; i++) {
                    metal::simdgroup_load(weights, w.shared + place * LANES + 8 * i, (ulong)LANES);
                    metal::simdgroup_multiply_accumulate(sums[i], inputs, weights, sums[i]);
                }
            }
            group_barrier();
        }
    }
    UNROLL for (int i = 0; i < LANES / 8; i++)
        metal::simdgroup_store(sums[i], mine + 8 * i, (ulong)LANES);
    group_barrier();

    float column[8];
    UNROLL for (int row = 0; row < 8; row++)
        column[row] = mine[row * LANES + lane];
    deliver<Chain, 8>(b, w, first_row, (int64_t)w.x * LANES + lane, column);
}
