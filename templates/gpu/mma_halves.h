/* The product with a batch of floats: each thread decodes weights straight into its binary16 fragments.
 *
 * Every row of inputs and every output's weights are first multiplied by a power of two, their norm,
 * that brings the largest just below 2^15. Nothing then overflows, whatever its size was. An mma may
 * take its 16 inputs in any order that A and B agree on, so thread t supplies a quad of its own slice. */
#pragma once

#include "templates/gpu/mma_tile.h"

INLINE float norm_for(float largest)
{
    const uint32_t exponent = vi32_from_bits(largest) >> 23 & 255;
    return vf32_from_bits((268 - (exponent < 15 ? 15 : exponent)) << 23);
}

/* The largest in the group. Shared memory has a float for each warp. */
INLINE float group_largest(worker w, float x)
{
    UNROLL for (int distance = 1; distance < LANES; distance *= 2)
        x = fmaxf(x, lane_exchange(x, distance));
    if (w.id % LANES == 0)
        w.shared[w.id / LANES] = x;
    group_barrier();
    for (int warp = 0; warp < w.count / LANES; warp++)
        x = fmaxf(x, w.shared[warp]);
    return x;
}

/* Finds the norms of the outputs, once for a Net. A thread takes one. */
template <class Format>
INLINE void measure(BOUND b, worker w)
{
    const format f = Format::get();
    float largest = 0;

    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        ROLLED for (int slice = 0; slice < b.weights.slices; slice++) {
            ROLLED for (int input = 0; input < SLICE; input += f.group) {
                const scaling s = slice_scaling(f, slice_at(f, b, pass, w.x, slice), w.id, input);
                largest = fmaxf(largest, fabsf(s.scale) * (float)f.most + fabsf(s.offset));
            }
        }
    }
    b.constants[b.sizes.norms + (int64_t)w.x * LANES + w.id] = norm_for(largest);
}

/* A band's step is four runs of LANES vectors. In run p, thread 4g + t finds quads 2p and 2p + 1 of
 * slice t of row g. */
INLINE uint4 *staged_halves(BOUND b, int band, int step)
{
    return (uint4 *)(b.scratch + b.sizes.staged) + ((int64_t)band * b.weights.steps + step) * 4 * LANES;
}

/* A group takes one row, and leaves its norm at the start of scratch memory. */
INLINE void stage_halves(BOUND b, worker w)
{
    float largest = 0;

    for (int64_t i = w.id; i < b.sizes.inputs; i += w.count)
        largest = fmaxf(largest, fabsf(b.tensors[1][w.z * b.sizes.inputs + i]));
    const float norm = norm_for(group_largest(w, largest));

    if (w.id == 0)
        b.scratch[w.z] = norm;
    for (int64_t place = 8 * w.id; place < places_of(b); place += 8 * w.count) {
        uint32_t pairs[4];

        UNROLL for (int i = 0; i < 4; i++)
            pairs[i] = halves_from(norm * gather_input(b, w.z, place + 2 * i), norm * gather_input(b, w.z, place + 2 * i + 1));
        staged_halves(b, w.z / BAND, (int)(place / STEP))[place / 8 % 4 * LANES + w.z % BAND * 4 + place / SLICE % 4] =
            uint4{pairs[0], pairs[1], pairs[2], pairs[3]};
    }
}

/* A group's scaling, in both halves of each word. */
typedef struct {
    uint32_t zero, scale, shift;
} half_scaling;

INLINE half_scaling halve_scaling(format f, scaling by, float norm)
{
    const float zero = 1024 + (f.shifted ? by.zero : (float)f.zero), scale = norm * by.scale, shift = -norm * by.offset;
    const half_scaling halved = {halves_from(zero, zero), halves_from(scale, scale), f.shifted ? halves_from(shift, shift) : 0};
    return halved;
}

/* Weights 2 * pair and 2 * pair + 1 of a quad. A code under the byte 0x64 is the binary16 of 1024 + code. */
INLINE uint32_t weight_pair(uint32_t codes, int pair, half_scaling by)
{
    return halves_fma(halves_sub(pick_bytes(codes, 0x64, pair ? 0x4342 : 0x4140), by.zero), by.scale, by.shift);
}

/* Multiplies `runs` runs of a step, from `first` on, which are one group unless the weights are plain. */
template <class Tile>
INLINE void multiply_runs(format f, BOUND b, Tile &tile, slice_ref s, const float *norms, int step, int first, int runs)
{
    half_scaling scalings[THREAD_OUTPUTS];

    UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++)
        scalings[j] = halve_scaling(f, slice_scaling(f, s, 4 * tile.g + j, 8 * first), norms[j]);
    UNROLL for (int r = 0; r < runs; r++) {
        uint32_t a[2][2][4]; /* by quad and mma */

        UNROLL for (int i = 0; i < 16; i++) {
            const int quad = 2 * (first + r) + i / 8, j = i / 2 % 4, pair = i % 2, lane = 4 * tile.g + j, input = 4 * quad + 2 * pair;

            a[i / 8][j / 2][j % 2 + 2 * pair] =
                f.group > 1 ? weight_pair(slice_codes(f, s, lane, quad), pair, scalings[j])
                            : halves_from(norms[j] * slice_weight(f, s, lane, input), norms[j] * slice_weight(f, s, lane, input + 1));
        }
        UNROLL for (int band = 0; band < Tile::BAND_COUNT; band++) {
            const uint4 x = staged_halves(b, tile.first_band + band, step)[(first + r) * LANES + 4 * tile.g + tile.t];

            UNROLL for (int m = 0; m < 2; m++) {
                mma_halves(tile.sums[band][m], a[0][m], x.x, x.y);
                mma_halves(tile.sums[band][m], a[1][m], x.z, x.w);
            }
        }
    }
}

struct normed_units {
    METHOD float restore(BOUND b, int row, int64_t output, float sum)
    {
        /* Either norm alone could take the sum out of range. */
        const int exponents = (int)(vi32_from_bits(b.scratch[row]) >> 23) + (int)(vi32_from_bits(b.constants[b.sizes.norms + output]) >> 23);
        return ldexpf(sum, 2 * 127 - exponents);
    }
};

template <class Format, class Chain, int BANDS, int TEAM>
INLINE void product_halves(BOUND b, worker w)
{
    const format f = Format::get();
    mma_tile<BANDS, TEAM> tile(b, w);
    float norms[THREAD_OUTPUTS];

    UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
        const int64_t output = (int64_t)tile.panel * LANES + 4 * tile.g + j;
        norms[j] = output < b.sizes.outputs ? b.constants[b.sizes.norms + output] : 0;
    }
    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        ROLLED for (int step = tile.first_step; step < b.weights.steps; step += tile.step_stride) {
            const slice_ref s = slice_at(f, b, pass, tile.panel, step * STEP_SLICES + tile.t);

            if (f.group == 1) { /* a whole step of plain weights would not fit in the registers */
                ROLLED for (int run = 0; run < 4; run += 2)
                    multiply_runs(f, b, tile, s, norms, step, run, 2);
            } else {
                UNROLL for (int run = 0; run < 4; run += group_quads(f) / 2)
                    multiply_runs(f, b, tile, s, norms, step, run, group_quads(f) / 2);
            }
        }
    }
    tile.template store<Chain, normed_units>(b, w);
}
