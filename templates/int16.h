/* Products in int16 with int32 sums, which need no calibration and cannot overflow.
 *
 * Each block of at most 256 inputs is scaled to a 2-norm of 32700, and each such block of a filter to
 * one of at most 65400 with no weight above 32700. Rounding moves each of 256 elements by 1/2 at most,
 * and so a norm by 8; the norms' own float error is below 2. By Cauchy-Schwarz every partial sum is
 * then at most 32710 * 65410 < 2^31. Sums become floats at the end of each block. */
#pragma once

#include "templates/narrowing.h"
#include "templates/product.h"
#include "templates/shuffle.h"

#define INPUT_NORM 32700.f
#define WEIGHT_NORM 65400.f

/* A word pairs channel c with channel c + LANES, which takes no shuffle. */
INLINE vi32 pair_up(vf32 low, vf32 high, vf32 factor)
{
    return vi32_or(vi32_and(vi32_round(vf32_mul(low, factor)), vi32_splat(0xffff)), vi32_shl(vi32_round(vf32_mul(high, factor)), 16));
}

/* Squares can overflow or vanish. Where their sum shows that, this is the power of two that prevents it. */
INLINE vf32 safe_prescale(vf32 squares)
{
    const vf32 if_small = vf32_if_less(squares, vf32_splat(1e-20f), vf32_splat(0x1p70f), vf32_splat(1));
    return vf32_if_less(squares, vf32_splat(1e30f), if_small, vf32_splat(0x1p-70f));
}

/* What scales a vector to `norm`, or less if it is so tiny that this would overflow. */
INLINE vf32 norm_factor(float norm, vf32 squares, vf32 prescale)
{
    return vf32_div(vf32_mul(prescale, vf32_splat(norm)), vf32_sqrt(vf32_max(vf32_splat(1e-21f), squares)));
}

INLINE vf32 load_or_zeros(const float *row, ptrdiff_t c, ptrdiff_t channels)
{
    return c < channels ? vf32_load_first(row + c, (int)lesser(channels - c, LANES)) : vf32_splat(0);
}

/* Lane r gets the sum of squares of row r, times prescales[r] if there are any, or else 1. */
INLINE vf32 row_squares(const narrow_work *w, ptrdiff_t channels, const float *prescales)
{
    vf32 sums[LANES];

    ROLLED for (int r = 0; r < LANES; r++) {
        const float *row = w->from + lesser(r, w->rows - 1) * w->from_stride;
        const ptrdiff_t end = r < w->rows ? channels : 0;
        vf32 even = vf32_splat(0), odd = even;

        ROLLED for (ptrdiff_t c = 0; c < end; c += 2 * LANES) {
            const int whole = c + 2 * LANES <= channels;
            vf32 a = whole ? vf32_load(row + c) : load_or_zeros(row, c, channels);
            vf32 b = whole ? vf32_load(row + c + LANES) : load_or_zeros(row, c + LANES, channels);

            if (prescales)
                a = vf32_mul(a, vf32_splat(prescales[r])), b = vf32_mul(b, vf32_splat(prescales[r]));
            even = vf32_fma(a, a, even);
            odd = vf32_fma(b, b, odd);
        }
        sums[r] = r < w->rows ? vf32_add(even, odd) : vf32_splat(1);
    }
    UNROLL for (int count = LANES / 2; count > 0; count /= 2)
        UNROLL for (int i = 0; i < count; i++)
            sums[i] = vf32_add(vf32_zip(sums[i], sums[i + count], 0), vf32_zip(sums[i], sums[i + count], 1));
    return sums[0];
}

/* One block of up to LANES rows, which share the work across lanes. */
INLINE void round_input_block(const narrow_work *w, ptrdiff_t channels)
{
    vf32 squares = row_squares(w, channels, NULL);
    const vf32 prescale = safe_prescale(squares);
    float factors[LANES], scales[LANES], unusual;

    vf32_store_first(&unusual, vf32_max_across(vf32_abs(vf32_sub(prescale, vf32_splat(1)))), 1);
    if (unusual != 0) {
        vf32_store(factors, prescale);
        squares = row_squares(w, channels, factors);
    }
    const vf32 factor = norm_factor(INPUT_NORM, squares, prescale);
    vf32_store(factors, factor);
    vf32_store(scales, vf32_div(vf32_splat(1), factor));
    for (ptrdiff_t r = 0; r < lesser(w->rows, LANES); r++) {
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

KERNEL void round_inputs(const narrowing *n, narrow_work all)
{
    for (ptrdiff_t row = 0; row < all.rows; row += LANES) {
        narrow_work w = {all.from + row * all.from_stride, all.to + row * all.to_stride, all.from_stride, all.to_stride, all.rows - row};

        for (ptrdiff_t c = 0; c < n->channels; c += n->block, w.from += n->block, w.to += n->block / 2 + LANES)
            round_input_block(&w, lesser(n->block, n->channels - c));
    }
}

/* One block of one vector of filters. */
INLINE void round_weight_block(float *to, const float *from, ptrdiff_t stride, ptrdiff_t channels)
{
    vf32 prescale = vf32_splat(1), squares, largest;

    for (int attempt = 0; attempt < 2; attempt++) {
        prescale = attempt ? safe_prescale(squares) : prescale;
        squares = largest = vf32_splat(0);
        for (ptrdiff_t c = 0; c < channels; c++) {
            const vf32 x = vf32_mul(vf32_load(from + c * stride), prescale);

            squares = vf32_fma(x, x, squares);
            largest = vf32_max(largest, vf32_mul(x, x));
        }
    }
    const vf32 factor = vf32_min(norm_factor(INPUT_NORM, largest, prescale), norm_factor(WEIGHT_NORM, squares, prescale));
    for (ptrdiff_t word = 0; word < narrow_words(channels); word++, to += stride) {
        const ptrdiff_t low = word / LANES * 2 * LANES + word % LANES, high = low + LANES;

        vi32_store(to, pair_up(low < channels ? vf32_load(from + low * stride) : vf32_splat(0),
                               high < channels ? vf32_load(from + high * stride) : vf32_splat(0), factor));
    }
    vf32_store(to, vf32_div(vf32_splat(1), factor));
}

/* Rounds `rows` matrices, one after the other, that have a row of from_stride floats for each channel. */
KERNEL void round_weights(const narrowing *n, narrow_work w)
{
    for (ptrdiff_t matrix = 0; matrix < w.rows; matrix++)
        for (ptrdiff_t c = 0; c < n->channels; c += n->block) {
            const ptrdiff_t channels = lesser(n->block, n->channels - c);

            for (ptrdiff_t lane = 0; lane < w.from_stride; lane += LANES)
                round_weight_block(w.to + lane, w.from + lane, w.from_stride, channels);
            w.from += channels * w.from_stride;
            w.to += (narrow_words(channels) + 1) * w.from_stride;
        }
}

/* Adds one block, whose `length` counts its scale, to w->start, or to nothing if that is null. */
INLINE void int16_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches)
{
    const product_work *w = work;
    const ptrdiff_t words = w->length - 1;
    const float *scales = w->weights + words * VECTORS * LANES;
    vi32 sums[MOST_TILE_VECTORS];

    (void)at;
    EACH_CELL sums[r * VECTORS + v] = vi32_splat(0);
    EACH_PRODUCT(w, words, PREFETCH, fetches, sums[r * VECTORS + v] = vi32_dot2(sums[r * VECTORS + v], vi32_from_bits(weight), vi32_from_bits(input)))
    /* The two scales meet first: a sum times either one can overflow where the result does not. */
    EACH_CELL {
        const vf32 scale = vf32_mul(vf32_load(scales + v * LANES), vf32_splat(w->windows[r][w->offsets[0] + words]));
        const vf32 sum = vf32_convert(sums[r * VECTORS + v]);

        CELL = w->start ? vf32_fma(sum, scale, vf32_load(w->start + r * w->start_stride + v * LANES)) : vf32_mul(sum, scale);
    }
}
