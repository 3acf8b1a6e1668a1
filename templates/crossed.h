/* Float products with fewer multiplications, for CPUs whose adders are apart from their multipliers
 * (Winograd, A New Algorithm for Inner Product, 1968):
 *
 *     x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1
 *
 * The sums of the last two terms belong to one pixel and to one filter, and are the second item of their
 * tails. Two of every four channels are crossed so, which keeps both kinds of unit busy.
 *
 * Adding inputs to weights is accurate only if they are of one size. So each channel's inputs are
 * multiplied by its gain, which is its largest weight, and its weights are divided by that. Blocks of
 * both are then scaled to a norm of 1. The error is thus relative to the largest terms of the pixel,
 * whatever the units of its channels.
 *
 * The platforms that take them have vf32_cross(), which adds one such product to a sum. */
#pragma once

#include "templates/norms.h"

enum { ROWS_TOGETHER = 4 };

/* Multiplies the rows by the gains and sums their squares, or else multiplies them by their factors and
 * sums the products of neighbours. Several rows go together, so that no sum waits for itself. */
INLINE vf32 crossed_sweep(const scale_work *w, ptrdiff_t channels, const float *multipliers, int gains)
{
    const vf32 place = vf32_convert(vi32_and(vi32_lane_numbers(), vi32_splat(3)));
    const vf32 counted = vf32_if_less(place, vf32_splat(1), vf32_splat(-1), vf32_splat(0));
    vf32 totals[LANES];

    UNROLL for (int r = 0; r < LANES; r++)
        totals[r] = vf32_splat(1);
    ROLLED for (ptrdiff_t first = 0; first < w->rows; first += ROWS_TOGETHER) {
        const float *from[ROWS_TOGETHER];
        float *to[ROWS_TOGETHER];
        vf32 sums[ROWS_TOGETHER], factors[ROWS_TOGETHER], x[ROWS_TOGETHER];

        UNROLL for (int r = 0; r < ROWS_TOGETHER; r++) {
            const ptrdiff_t row = lesser(first + r, w->rows - 1);

            from[r] = w->from + row * w->from_stride;
            to[r] = w->to + row * w->to_stride;
            sums[r] = vf32_splat(0);
            factors[r] = gains ? sums[r] : vf32_splat(multipliers[row]);
        }
        ROLLED for (ptrdiff_t c = 0; c < channels; c += LANES) {
            const int lanes = gains ? (int)lesser(channels - c, LANES) : LANES;

            UNROLL for (int r = 0; r < ROWS_TOGETHER; r++)
                x[r] = vf32_mul(vf32_load_first(from[r] + c, lanes), gains ? vf32_load(multipliers + c) : factors[r]);
            UNROLL for (int r = 0; r < ROWS_TOGETHER; r++) {
                vf32_store(to[r] + c, x[r]);
                sums[r] = vf32_fma(x[r], gains ? x[r] : vf32_exchange(x[r], 1), sums[r]);
            }
        }
        UNROLL for (int r = 0; r < ROWS_TOGETHER; r++)
            totals[first + r] = gains ? sums[r] : vf32_mul(sums[r], counted);
    }
    return vf32_reduce_rows(totals, BY_SUM);
}

INLINE void crossed_input_block(const scale_work *w, ptrdiff_t channels, const float *gains)
{
    const ptrdiff_t words = round_up(channels, LANES);
    const scale_work gained = {w->to, w->to, w->to_stride, w->to_stride, w->rows};
    const vf32 factor = row_factors(&gained, words, crossed_sweep(w, channels, gains, 1), 1);
    float factors[LANES], tails[2 * LANES];

    vf32_store(factors, factor);
    const vf32 correction = crossed_sweep(&gained, words, factors, 0);

    UNROLL for (int half = 0; half < 2; half++)
        vf32_store(tails + half * LANES, vf32_zip(vf32_div(vf32_splat(1), factor), correction, half));
    for (ptrdiff_t r = 0; r < gained.rows; r++)
        memcpy(gained.to + r * gained.to_stride + words, tails + 2 * r, 2 * sizeof(float));
}

KERNEL void crossed_inputs(const scaled_blocks *b, const task *t, scale_work all)
{
    EACH_INPUT_BLOCK(b, all, crossed_input_block(&w, channels, constants_at(t, b->gains + c)))
}

INLINE void crossed_weight_block(float *to, const float *from, ptrdiff_t stride, ptrdiff_t channels, const float *gains)
{
    const ptrdiff_t words = round_up(channels, LANES);
    vf32 correction = vf32_splat(0);

    for (ptrdiff_t c = 0; c < words; c++)
        vf32_store(to + c * stride, c < channels ? vf32_mul(vf32_load(from + c * stride), vf32_splat(1 / gains[c])) : vf32_splat(0));
    const column_sizes s = measure_columns(to, stride, channels);
    const vf32 factor = norm_factor(1, s.squares, s.prescale);

    for (ptrdiff_t c = 0; c < words; c++) {
        const vf32 x = vf32_mul(vf32_load(to + c * stride), factor);

        vf32_store(to + c * stride, x);
        if (c % 4 == 1)
            correction = vf32_sub(correction, vf32_mul(x, vf32_load(to + (c - 1) * stride)));
    }
    vf32_store(to + words * stride, vf32_div(vf32_splat(1), factor));
    vf32_store(to + (words + 1) * stride, correction);
}

KERNEL void crossed_weights(const scaled_blocks *b, const task *t, scale_work w)
{
    EACH_WEIGHT_BLOCK(b, w, crossed_weight_block(w.to + lane, w.from + lane, w.from_stride, channels, constants_at(t, b->gains + c)))
}

/* Adds one block, whose `length` counts its tail. Each four inputs ask for `fetches` lines of weights. */
INLINE void crossed_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches, int evenly)
{
    const product_work *w = work;
    const ptrdiff_t words = w->length - 2, end = w->offsets[0] + words;
    const uintptr_t step = 4 * w->ahead_step;
    const float *weights = w->weights, *windows[MOST_TILE_ROWS];
    uintptr_t ahead = w->ahead;
    ptrdiff_t i = w->offsets[0];

    (void)at;
    UNROLL for (int r = 0; r < rows; r++)
        windows[r] = window_of(w, r, evenly);
    EACH_CELL CELL = vf32_add(vf32_splat(windows[r][end + 1]), vf32_load(weights + ((words + 1) * VECTORS + v) * LANES));
#define INPUT(k) windows[r][i + (k)]
#define WEIGHT(k) vf32_load(weights + ((k) * VECTORS + v) * LANES)
    ROLLED do {
        UNROLL for (int line = 0; line < fetches; line++)
            PREFETCH_L2(ahead + (uintptr_t)line * CACHE_LINE);
        ahead += step;
        EACH_CELL {
            CELL = vf32_cross(CELL, &INPUT(0), WEIGHT(0), WEIGHT(1));
            IN_ORDER(CELL);
        }
        UNROLL for (int k = 2; k < 4; k++)
            EACH_CELL {
                CELL = vf32_fma(vf32_splat(INPUT(k)), WEIGHT(k), CELL);
                IN_ORDER(CELL);
            }
        weights += 4 * VECTORS * LANES;
    } while ((i += 4) != end);
#undef WEIGHT
#undef INPUT
    tile_unscale(t, rows, channels, w, words, evenly);
}
