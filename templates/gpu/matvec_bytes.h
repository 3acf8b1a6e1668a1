/* For matvec(): inputs that are rounded to bytes, under one scale for each slice. */
#pragma once

#include "runtime/gpu/ptx.h"
#include "templates/gpu/matvec.h"

typedef struct __align__(16) {
    uint32_t quads[SLICE_QUADS];
    float scale;
    int32_t totals[2]; /* of the bytes in each half */
} byte_slice;

INLINE byte_slice *staged_bytes(BOUND b, int row, int64_t slice)
{
    return (byte_slice *)(b.scratch + b.sizes.staged) + (int64_t)row * b.weights.steps * STEP_SLICES + slice;
}

/* A thread takes a quad, and so a warp takes a step. */
INLINE void stage_bytes(BOUND b, worker w)
{
    const int64_t place = 4 * ((int64_t)w.x * w.count + w.id);
    const int quad = w.id % SLICE_QUADS;
    float x[4], largest = 0, total = 0;
    uint32_t word = 0;

    await_earlier_launches();
    if (place >= places_of(b))
        return;
    gather_inputs<4, 4, 0>(b, w.z, place, x);
    UNROLL for (int i = 0; i < 4; i++)
        largest = fmaxf(largest, fabsf(x[i]));

    const float scale = fmaxf(warp_largest(largest, SLICE_QUADS) / 127, FLT_MIN);
    byte_slice *to = staged_bytes(b, w.z, place / SLICE);

    UNROLL for (int i = 0; i < 4; i++) {
        const vi32 code = vi32_round(x[i] / scale);

        word |= (code & 255) << 8 * i;
        total += vf32_convert(code);
    }
    total += lane_exchange(total, 1);
    total += lane_exchange(total, 2);
    to->quads[quad] = word;
    if (quad % 4 == 0)
        to->totals[quad / 4] = (int32_t)total;
    if (quad == 0)
        to->scale = scale;
}

struct byte_inputs {
    METHOD void add_slice(format f, BOUND b, slice_ref s, int first_lane, int row, int slice, float *sums)
    {
        const byte_slice x = *staged_bytes(b, row, slice);

        UNROLL for (int first = 0; first < SLICE_QUADS; first += group_quads(f)) {
            const int total = f.group >= SLICE ? x.totals[0] + x.totals[1] : x.totals[first / 4];

            UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
                const scaling by = slice_scaling(f, s, first_lane + j, 4 * first);
                /* A dot product is below 2^22, so one that starts from the bits of 1.5 * 2^23 needs no conversion. */
                int dot = 0x4b400000 - f.zero * total;

                UNROLL for (int q = 0; q < group_quads(f); q++)
                    dot = dot_bytes(slice_codes(f, s, first_lane + j, first + q), x.quads[first + q], dot);

                const float sum = by.scale * (vf32_from_bits(dot) - 12582912);
                sums[j] += x.scale * (f.shifted ? sum - (by.scale * by.zero + by.offset) * (float)total : sum);
            }
        }
    }
};
