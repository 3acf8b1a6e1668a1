/* The product with one row, which is bound by reading the weights. A group takes one panel, and its
 * warps take turns at the steps. Shared memory has LANES floats for each warp. */
#pragma once

#include "templates/gpu/product.h"

/* Multiplies a slice by inputs from stage_floats(). */
struct float_inputs {
    METHOD void add_slice(format f, BOUND b, slice_ref s, int first_lane, int row, int slice, LOCAL float *sums)
    {
        GLOBAL const float4 *quads = (GLOBAL const float4 *)(b.scratch + b.sizes.staged + row * places_of(b)) + (int64_t)slice * SLICE_QUADS;

        UNROLL for (int first = 0; first < SLICE_QUADS; first += group_quads(f)) {
            float dots[THREAD_OUTPUTS] = {}, total = 0;
            scaling scalings[THREAD_OUTPUTS];

            UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++)
                scalings[j] = slice_scaling(f, s, first_lane + j, 4 * first);
            UNROLL for (int q = 0; q < group_quads(f); q++) {
                const float4 four = quads[first + q];
                const float x[] = {four.x, four.y, four.z, four.w};

                total += x[0] + x[1] + x[2] + x[3];
                UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
                    const vi32 codes = slice_codes(f, s, first_lane + j, first + q);
                    const float zero = f.shifted ? scalings[j].zero : (float)f.zero;

                    UNROLL for (int i = 0; i < 4; i++)
                        dots[j] += x[i] * (f.group == 1 ? slice_weight(f, s, first_lane + j, 4 * q + i) : code_minus(codes, i, zero));
                }
            }
            UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
                sums[j] += f.group == 1 ? dots[j] : scalings[j].scale * dots[j];
                if (f.shifted)
                    sums[j] -= scalings[j].offset * total;
            }
        }
    }
};

template <class Format, class Chain, class Inputs>
INLINE void matvec(BOUND b, worker w)
{
    const format f = Format::get();
    const int warp = w.id / LANES, warps = w.count / LANES, t = w.id & 3, first_lane = w.id & (LANES - 4);
    const int steps = (b.weights.steps - 1) / b.tiling.splits + 1, first = w.y * steps;
    const int end = first + steps < b.weights.steps ? first + steps : b.weights.steps;
    float sums[THREAD_OUTPUTS] = {};

    await_earlier_launches();
    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        ROLLED for (int step = first + warp; step < end; step += warps) {
            const int slice = step * STEP_SLICES + t;
            Inputs::add_slice(f, b, slice_at(f, b, pass, w.x, slice), first_lane, w.z, slice, sums);
        }
    }
    UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
        sums[j] += lane_exchange(sums[j], 1);
        sums[j] += lane_exchange(sums[j], 2);
        if (t == j)
            w.shared[w.id] = sums[j];
    }
    group_barrier();
    if (warp == 0) {
        float sum = 0;

        for (int i = w.id; i < w.count; i += LANES)
            sum += w.shared[i];
        deliver<Chain, 1>(b, w, w.z, (int64_t)w.x * LANES + w.id, &sum);
    }
}
