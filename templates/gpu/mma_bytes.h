/* The products with inputs that are rounded to bytes, under one scale for each slice.
 *
 * An integer mma cannot mix groups, so a warp's threads do not multiply the slices that they decode.
 * They pass a step's codes and scalings to one another through shared memory. */
#pragma once

#include "templates/gpu/mma_tile.h"

/* One slice of a band. */
typedef struct __align__(16) {
    uint2 quads[BAND][4]; /* t and t + 4 */
    uint2 notes[BAND];    /* the scale's bits, and the sums of both halves in 16 bits each */
} byte_record;

INLINE byte_record *staged_bytes(BOUND b, int band, int slice)
{
    return (byte_record *)(b.scratch + b.sizes.staged) + (int64_t)band * b.weights.steps * STEP_SLICES + slice;
}

/* The sum of the rounded inputs in the group that begins at a quad. */
INLINE int group_total(format f, uint32_t totals, int quad)
{
    const int low = (int16_t)totals, high = (int32_t)totals >> 16;
    return f.group >= SLICE ? low + high : quad ? high : low;
}

/* A thread takes a quad, and so a warp takes a step. */
INLINE void stage_bytes(BOUND b, worker w)
{
    const int64_t place = 4 * ((int64_t)w.x * w.count + w.id);
    const int quad = w.id % SLICE_QUADS;
    float x[4], largest = 0, total = 0;
    uint32_t word = 0;

    if (place >= places_of(b))
        return;
    UNROLL for (int i = 0; i < 4; i++) {
        x[i] = gather_input(b, w.z, place + i);
        largest = fmaxf(largest, fabsf(x[i]));
    }
    UNROLL for (int distance = 1; distance < SLICE_QUADS; distance *= 2)
        largest = fmaxf(largest, lane_exchange(largest, distance));
    const float scale = fmaxf(largest / 127, FLT_MIN);

    UNROLL for (int i = 0; i < 4; i++) {
        const vi32 code = vi32_round(x[i] / scale);

        word |= (code & 255) << 8 * i;
        total += vf32_convert(code);
    }
    total += lane_exchange(total, 1);
    total += lane_exchange(total, 2);

    const float other_half = lane_exchange(total, 4);
    byte_record *record = staged_bytes(b, w.z / BAND, (int)(place / SLICE));
    uint2 *pair = &record->quads[w.z % BAND][quad % 4];

    (quad < 4 ? pair->x : pair->y) = word;
    if (quad == 0)
        record->notes[w.z % BAND] = uint2{vi32_from_bits(scale), (vi32_round(total) & 0xffff) | vi32_round(other_half) << 16};
}

/* What a group takes from every weight, besides f.zero codes. */
INLINE float group_shift(scaling s) { return s.scale * s.zero + s.offset; }

/* A dot product is below 2^22, so one that starts from the bits of 1.5 * 2^23 needs no conversion. */
INLINE int dot_start(format f, int total) { return 0x4b400000 - f.zero * total; }

/* A group's share of an output. */
INLINE float group_sum(format f, int dot, int total, float scale, float shift)
{
    const float sum = scale * (vf32_from_bits(dot) - 12582912);
    return f.shifted ? sum - shift * (float)total : sum;
}

/* For matvec(). */
struct byte_inputs {
    METHOD void add_slice(format f, BOUND b, slice_ref s, int first_lane, int row, int slice, float *sums)
    {
        const byte_record *record = staged_bytes(b, row / BAND, slice);
        const uint2 note = record->notes[row % BAND];

        UNROLL for (int first = 0; first < SLICE_QUADS; first += group_quads(f)) {
            const int total = group_total(f, note.y, first);

            UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
                const scaling by = slice_scaling(f, s, first_lane + j, 4 * first);
                int dot = dot_start(f, total);

                UNROLL for (int q = 0; q < group_quads(f); q++) {
                    const uint2 pair = record->quads[row % BAND][(first + q) % 4];
                    dot = dot_bytes(slice_codes(f, s, first_lane + j, first + q), first + q < 4 ? pair.x : pair.y, dot);
                }
                sums[j] += vf32_from_bits(note.x) * group_sum(f, dot, total, by.scale, group_shift(by));
            }
        }
    }
};

/* A warp's decoded step. For each output, a slice is its codes, and then a scale and a shift for each
 * half. The strides are odd so that the threads of a warp meet in no bank, writing or reading. */
enum { SLICE_STRIDE = SLICE_QUADS + 5, OUTPUT_STRIDE = STEP_SLICES * SLICE_STRIDE + 1 };

INLINE void decode_slice(format f, slice_ref s, int first_lane, float *to)
{
    UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++, to += OUTPUT_STRIDE) {
        UNROLL for (int quad = 0; quad < SLICE_QUADS; quad++)
            to[quad] = vf32_from_bits(slice_codes(f, s, first_lane + j, quad));
        UNROLL for (int first = 0; first < SLICE_QUADS; first += group_quads(f)) {
            const scaling by = slice_scaling(f, s, first_lane + j, 4 * first);

            to[SLICE_QUADS + first / 2] = by.scale;
            if (f.shifted)
                to[SLICE_QUADS + first / 2 + 1] = group_shift(by);
        }
    }
}

/* Adds the group that begins at quad `first` of a decoded slice to one band's sums. */
INLINE void multiply_group(format f, const float *decoded, int first, const byte_record *record, int g, int t, float (*sums)[4])
{
    const uint2 x = record->quads[g][t], notes[] = {record->notes[2 * t], record->notes[2 * t + 1]};

    UNROLL for (int m = 0; m < 2; m++) {
        const float *outputs = decoded + 2 * m * OUTPUT_STRIDE;
        uint32_t a[4];
        int dots[4];

        UNROLL for (int i = 0; i < group_quads(f) / 2; i++)
            a[i] = vi32_from_bits(outputs[i % 2 * OUTPUT_STRIDE + first + i / 2 * 4 + t]);
        UNROLL for (int i = 0; i < 4; i++)
            dots[i] = dot_start(f, group_total(f, notes[i % 2].y, first));
        if (f.group >= SLICE)
            mma_bytes_32(dots, a, x.x, x.y);
        else
            mma_bytes_16(dots, a, first ? x.y : x.x);
        UNROLL for (int i = 0; i < 4; i++) {
            const float *by = outputs + i / 2 * OUTPUT_STRIDE + SLICE_QUADS + first / 2;

            sums[m][i] += vf32_from_bits(notes[i % 2].x) *
                          group_sum(f, dots[i], group_total(f, notes[i % 2].y, first), by[0], f.shifted ? by[1] : 0);
        }
    }
}

struct true_units {
    METHOD float restore(BOUND, int, int64_t, float sum) { return sum; }
};

template <class Format, class Chain, int BANDS, int TEAM>
INLINE void product_bytes(BOUND b, worker w)
{
    const format f = Format::get();
    mma_tile<BANDS, TEAM> tile(b, w);
    float *decoded = w.shared + (w.id / LANES * LANES + 4 * tile.g) * OUTPUT_STRIDE;

    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        ROLLED for (int step = tile.first_step; step < b.weights.steps; step += tile.step_stride) {
            decode_slice(f, slice_at(f, b, pass, tile.panel, step * STEP_SLICES + tile.t), 4 * tile.g, decoded + tile.t * SLICE_STRIDE);
            __syncwarp();
            ROLLED for (int quad = 0; quad < STEP / 4; quad += group_quads(f)) {
                const int slice = quad / SLICE_QUADS;

                UNROLL for (int band = 0; band < BANDS; band++)
                    multiply_group(f, decoded + slice * SLICE_STRIDE, quad % SLICE_QUADS,
                                   staged_bytes(b, tile.first_band + band, step * STEP_SLICES + slice), tile.g, tile.t, tile.sums[band]);
            }
            __syncwarp();
        }
    }
    tile.template store<Chain, true_units>(b, w);
}
