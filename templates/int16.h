/* Products in int16 with int32 sums, which need no calibration and cannot overflow.
 *
 * Each block of at most 256 inputs is scaled to a 2-norm of 32700, and each such block of a filter to
 * one of at most 65400 with no weight above 32700. Rounding moves each of 256 elements by 1/2 at most,
 * and so a norm by 8; the norms' own float error is below 2. By Cauchy-Schwarz every partial sum is
 * then at most 32710 * 65410 < 2^31. Sums become floats at the end of each block. */
#pragma once

#include "templates/norms.h"

#define INPUT_NORM 32700.f
#define WEIGHT_NORM 65400.f

/* A word pairs channel c with channel c + LANES, which takes no shuffle. */
INLINE vi32 pair_up(vf32 low, vf32 high, vf32 factor)
{
    return vi32_or(vi32_and(vi32_round(vf32_mul(low, factor)), vi32_splat(0xffff)), vi32_shl(vi32_round(vf32_mul(high, factor)), 16));
}

/* One block of up to LANES rows, which share the work across lanes. */
INLINE void int16_input_block(const scale_work *w, ptrdiff_t channels)
{
    const vf32 factor = row_factors(w, channels, row_squares(w, channels, NULL), INPUT_NORM);
    float factors[LANES], scales[LANES];

    vf32_store(factors, factor);
    vf32_store(scales, vf32_div(vf32_splat(1), factor));
    for (ptrdiff_t r = 0; r < w->rows; r++) {
        const float *row = w->from + r * w->from_stride;
        const vf32 own = vf32_splat(factors[r]);
        float *to = w->to + r * w->to_stride;
        ptrdiff_t c = 0;

        ROLLED for (; c + 2 * LANES <= channels; c += 2 * LANES, to += LANES)
            vi32_store(to, pair_up(vf32_load(row + c), vf32_load(row + c + LANES), own));
        if (c < channels) {
            vi32_store(to, pair_up(load_or_zeros(row, c, channels), load_or_zeros(row, c + LANES, channels), own));
            to += LANES;
        }
        *to = scales[r];
    }
}

KERNEL void int16_inputs(const scaled_blocks *b, const task *t, scale_work all)
{
    (void)t;
    EACH_INPUT_BLOCK(b, all, int16_input_block(&w, channels))
}

/* One block of one vector of filters. */
INLINE void int16_weight_block(float *to, const float *from, ptrdiff_t stride, ptrdiff_t channels)
{
    const column_sizes s = measure_columns(from, stride, channels);
    const vf32 factor = vf32_min(norm_factor(INPUT_NORM, s.largest, s.prescale), norm_factor(WEIGHT_NORM, s.squares, s.prescale));

    for (ptrdiff_t word = 0; word < scaled_words(channels, 2); word++, to += stride) {
        const ptrdiff_t low = word / LANES * 2 * LANES + word % LANES, high = low + LANES;

        vi32_store(to, pair_up(low < channels ? vf32_load(from + low * stride) : vf32_splat(0),
                               high < channels ? vf32_load(from + high * stride) : vf32_splat(0), factor));
    }
    vf32_store(to, vf32_div(vf32_splat(1), factor));
}

KERNEL void int16_weights(const scaled_blocks *b, const task *t, scale_work w)
{
    (void)t;
    EACH_WEIGHT_BLOCK(b, w, int16_weight_block(w.to + lane, w.from + lane, w.from_stride, channels))
}

/* Adds one block, whose `length` counts its tail. */
INLINE void int16_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches, int evenly)
{
    const product_work *w = work;
    const ptrdiff_t words = w->length - 1;
    vi32 sums[MOST_TILE_VECTORS];

    (void)at;
    EACH_CELL sums[r * VECTORS + v] = vi32_splat(0);
    EACH_PRODUCT(w, words, evenly, PREFETCH_FAR, fetches, sums[r * VECTORS + v] = vi32_dot2(sums[r * VECTORS + v], vi32_from_bits(weight), vi32_from_bits(input)))
    EACH_CELL CELL = vf32_convert(sums[r * VECTORS + v]);
    tile_unscale(t, rows, channels, w, words, evenly);
}
