/* Scales blocks of any finite size to a given 2-norm, and tiles of their products back. */
#pragma once

#include "templates/product.h"
#include "templates/scaled_blocks.h"
#include "templates/shuffle.h"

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
INLINE vf32 row_squares(const scale_work *w, ptrdiff_t channels, const float *prescales)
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
    return vf32_reduce_rows(sums, BY_SUM);
}

/* What scales each of up to LANES rows to `norm`, given a first try at their squares. */
INLINE vf32 row_factors(const scale_work *w, ptrdiff_t channels, vf32 squares, float norm)
{
    const vf32 prescale = safe_prescale(squares), change = vf32_abs(vf32_sub(prescale, vf32_splat(1)));
    float prescales[LANES], unusual;

    vf32_store_first(&unusual, vf32_reduce(change, BY_MAX), 1);
    if (unusual != 0) {
        vf32_store(prescales, prescale);
        /* The other rows keep their first try, so that their bits do not depend on their neighbours. */
        squares = vf32_if_less(change, vf32_splat(0.5f), squares, row_squares(w, channels, prescales));
    }
    return norm_factor(norm, squares, prescale);
}

/* Of one vector of filters, times `prescale`: the sum of their squares, and the largest. */
typedef struct {
    vf32 prescale, squares, largest;
} column_sizes;

INLINE column_sizes measure_columns(const float *from, ptrdiff_t stride, ptrdiff_t channels)
{
    column_sizes s;

    for (int attempt = 0; attempt < 2; attempt++) {
        s.prescale = attempt ? safe_prescale(s.squares) : vf32_splat(1);
        s.squares = s.largest = vf32_splat(0);
        for (ptrdiff_t c = 0; c < channels; c++) {
            const vf32 x = vf32_mul(vf32_load(from + c * stride), s.prescale);

            s.squares = vf32_fma(x, x, s.squares);
            s.largest = vf32_max(s.largest, vf32_mul(x, x));
        }
    }
    return s;
}

/* Runs `statement` for each block of each LANES rows of inputs, which are `w`, from channel `c` on. */
#define EACH_INPUT_BLOCK(b, all, statement)                                                                  \
    for (ptrdiff_t row = 0; row < (all).rows; row += LANES) {                                                \
        scale_work w = {(all).from + row * (all).from_stride, (all).to + row * (all).to_stride,              \
                        (all).from_stride, (all).to_stride, lesser((all).rows - row, LANES)};                \
                                                                                                             \
        for (ptrdiff_t c = 0; c < (b)->channels; c += (b)->block) {                                          \
            const ptrdiff_t channels = lesser((b)->block, (b)->channels - c);                                \
                                                                                                             \
            statement;                                                                                       \
            w.from += channels;                                                                              \
            w.to += scaled_words(channels, (b)->in_word) + LANES;                                            \
        }                                                                                                    \
    }

/* Likewise for each vector of filters, in w.rows matrices that have a row for each channel. */
#define EACH_WEIGHT_BLOCK(b, w, statement)                                                                   \
    for (ptrdiff_t matrix = 0; matrix < (w).rows; matrix++)                                                  \
        for (ptrdiff_t c = 0; c < (b)->channels; c += (b)->block) {                                          \
            const ptrdiff_t channels = lesser((b)->block, (b)->channels - c);                                \
                                                                                                             \
            for (ptrdiff_t lane = 0; lane < (w).from_stride; lane += LANES)                                  \
                statement;                                                                                   \
            (w).from += channels * (w).from_stride;                                                          \
            (w).to += (scaled_words(channels, (b)->in_word) + (b)->tail) * (w).from_stride;                  \
        }

/* Undoes the scales of a block of `words` words, and adds w->start unless that is null. */
INLINE void tile_unscale(tile t, int rows, int channels, const product_work *w, ptrdiff_t words, int evenly)
{
    const float *scales = w->weights + words * VECTORS * LANES;

    /* The two scales meet first: a sum times either one can overflow where the result does not. */
    EACH_CELL {
        const vf32 scale = vf32_mul(vf32_load(scales + v * LANES), vf32_splat(window_of(w, r, evenly)[w->offsets[0] + words]));

        CELL = vf32_mul(CELL, scale);
        IN_ORDER(CELL);
    }
    if (w->start)
        EACH_CELL CELL = vf32_add(CELL, vf32_load(w->start + r * w->start_stride + v * LANES));
}
