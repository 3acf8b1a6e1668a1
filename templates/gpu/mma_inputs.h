/* Brings a product into the range of binary16.
 *
 * Every row of inputs and every output's weights are multiplied by a power of two, their norm, that brings the
 * largest just below 2^15. Nothing then overflows, whatever its size was. */
#pragma once

#include "runtime/gpu/ptx.h"
#include "templates/gpu/product.h"

/* A band is eight rows. Its step is a matrix for each pair of inputs in a slice, where word 4g + t has that pair of
 * slice t of row g. The bands of a tile lie together, step by step. */
enum { BAND = 8, MATRIX_WORDS = BAND * STEP_SLICES, BAND_MATRICES = SLICE / 2, BAND_WORDS = BAND_MATRICES * MATRIX_WORDS };

INLINE uint32_t *staged_tile(BOUND b, int tile, int bands)
{
    return (uint32_t *)(b.scratch + b.sizes.staged) + (int64_t)tile * b.weights.steps * bands * BAND_WORDS;
}

INLINE float norm_for(float largest)
{
    const uint32_t exponent = vi32_from_bits(largest) >> 23 & 255;
    return vf32_from_bits((268 - (exponent < 15 ? 15 : exponent)) << 23);
}

INLINE float inverse_of(float norm) { return vf32_from_bits((254u << 23) - vi32_from_bits(norm)); }

/* The inverse of either norm alone could take the sum out of range, so the smaller comes first. */
INLINE float true_sum(float sum, float row_norm, float output_norm)
{
    const float a = inverse_of(row_norm), b = inverse_of(output_norm);
    return sum * fminf(a, b) * fmaxf(a, b);
}

/* The largest in the group. Shared memory has a float for each warp. */
INLINE float group_largest(worker w, float x)
{
    x = warp_largest(x, LANES);
    if (w.id % LANES == 0)
        w.shared[w.id / LANES] = x;
    group_barrier();
    return warp_largest(w.id % LANES < w.count / LANES ? w.shared[w.id % LANES] : 0, LANES);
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

/* Loads a row of a matrix: the same pair of each slice. `item` counts those through the steps. */
INLINE void gather_pairs(BOUND b, int row, int item, float *x)
{
    const int64_t first = (int64_t)(item / BAND_MATRICES) * STEP + item % BAND_MATRICES * 2;

    gather_inputs<2 * STEP_SLICES, 2, SLICE>(b, row, first, x);
}

INLINE float largest_of_pairs(const float *x, float largest)
{
    UNROLL for (int i = 0; i < 2 * STEP_SLICES; i++)
        largest = fmaxf(largest, fabsf(x[i]));
    return largest;
}

INLINE void store_pairs(BOUND b, int row, int item, const float *x, float norm)
{
    const int bands = b.tiling.bands, band = row / BAND;
    uint32_t *to = staged_tile(b, band / bands, bands) + ((int64_t)(item / BAND_MATRICES) * bands + band % bands) * BAND_WORDS;

    if (item < b.weights.steps * BAND_MATRICES)
        ((uint4 *)to)[item % BAND_MATRICES * BAND + row % BAND] =
            uint4{halves_from(norm * x[0], norm * x[1]), halves_from(norm * x[2], norm * x[3]),
                  halves_from(norm * x[4], norm * x[5]), halves_from(norm * x[6], norm * x[7])};
}

/* A group takes one row, and leaves its norm at the start of scratch memory. A thread keeps its first items in
 * registers while the norm is found, and loads any others again. */
INLINE void stage_halves(BOUND b, worker w)
{
    enum { KEPT = 2 };
    const int items = b.weights.steps * BAND_MATRICES;
    float kept[KEPT][2 * STEP_SLICES], x[2 * STEP_SLICES], largest = 0;

    await_earlier_launches();
    UNROLL for (int i = 0; i < KEPT; i++)
        gather_pairs(b, w.z, w.id + i * w.count, kept[i]);
    UNROLL for (int i = 0; i < KEPT; i++)
        largest = largest_of_pairs(kept[i], largest);
    ROLLED for (int item = w.id + KEPT * w.count; item < items; item += w.count) {
        gather_pairs(b, w.z, item, x);
        largest = largest_of_pairs(x, largest);
    }

    const float norm = norm_for(group_largest(w, largest));
    if (w.id == 0)
        b.scratch[w.z] = norm;
    UNROLL for (int i = 0; i < KEPT; i++)
        store_pairs(b, w.z, w.id + i * w.count, kept[i], norm);
    ROLLED for (int item = w.id + KEPT * w.count; item < items; item += w.count) {
        gather_pairs(b, w.z, item, x);
        store_pairs(b, w.z, item, x, norm);
    }
}
