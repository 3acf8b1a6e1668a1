/* Hadamard: multiplies each pixel's channels by F (x) H / sqrt(order), for a dense factor F on the
 * slow index and the Sylvester matrix H on the fast one. */
#pragma once

#include "templates/elementwise.h"
#include "templates/shuffle.h"

typedef struct {
    view source, result;
    const view *before_operands, *operands;
    const tile_set *before_tiles, *tiles;
    ptrdiff_t pixels, inputs, outputs, order, factor_size;
    ptrdiff_t factor, row_step, column_step; /* F in the constants */
    ptrdiff_t half;                          /* of scratch memory */
    float scale;
} hadamard_layer;

enum { MOST_RADIX = 8 };

/* The stages of the transform from `distance` until `radix` times that, in registers. */
INLINE void hadamard_stages(float *x, ptrdiff_t size, ptrdiff_t distance, int radix)
{
    for (ptrdiff_t run = 0; run < size; run += radix * distance)
        for (float *p = x + run; p < x + run + distance; p += LANES) {
            vf32 v[MOST_RADIX];

            UNROLL for (int i = 0; i < radix; i++)
                v[i] = vf32_load(p + i * distance);
            UNROLL for (int apart = 1; apart < radix; apart *= 2)
                UNROLL for (int i = 0; i < radix; i++)
                    if (!(i & apart)) {
                        const vf32 a = v[i], b = v[i + apart];

                        v[i] = vf32_add(a, b);
                        v[i + apart] = vf32_sub(a, b);
                    }
            UNROLL for (int i = 0; i < radix; i++)
                vf32_store(p + i * distance, v[i]);
        }
}

/* The fast transform of each run of `order` floats, times `scale`. */
INLINE void hadamard_butterflies(float *x, ptrdiff_t size, ptrdiff_t order, float scale)
{
    for (ptrdiff_t i = 0; i < size; i += LANES) {
        vf32 v = vf32_mul(vf32_load(x + i), vf32_splat(scale));

        UNROLL for (int distance = 1; distance < LANES; distance *= 2) {
            const vf32 upper = vf32_convert(vi32_and(vi32_lane_numbers(), vi32_splat(distance)));
            const vf32 sign = vf32_if_less(vf32_splat(0), upper, vf32_splat(-1), vf32_splat(1));

            if (distance < order)
                v = vf32_fma(v, sign, vf32_exchange(v, distance));
        }
        vf32_store(x + i, v);
    }
    for (ptrdiff_t distance = LANES; distance < order; distance *= MOST_RADIX)
        if (order >= MOST_RADIX * distance)
            hadamard_stages(x, size, distance, MOST_RADIX);
        else if (order == 4 * distance)
            hadamard_stages(x, size, distance, 4);
        else
            hadamard_stages(x, size, distance, 2);
}

/* Multiplies `channels` columns by F. A row shorter than a vector spills into the next, which comes later. */
INLINE void hadamard_factor(const hadamard_layer *l, const float *factor, float *to, const float *from, int channels)
{
    const int rows = 1;

    for (ptrdiff_t i = 0; i < l->factor_size; i++) {
        tile t;

        tile_splat(t, rows, channels, 0);
        for (ptrdiff_t j = 0; j < l->factor_size; j++)
            EACH_CELL CELL = vf32_fma(vf32_splat(factor[i * l->row_step + j * l->column_step]),
                                      vf32_load(from + j * l->order + v * LANES), CELL);
        tile_write(t, rows, channels, to + i * l->order, 0);
    }
}

KERNEL void hadamard_task(const void *layer, const task *t)
{
    const hadamard_layer *l = layer;
    const range pixels = strip_of(t, l->pixels);
    const float *factor = constants_at(t, l->factor);
    float *x = t->scratch, *y = l->factor_size > 1 ? x + l->half : x;
    site in = {t->spaces, l->before_operands, 0, 0, x, 0}, out = site_in(t, l->operands, &l->result);
    const matrix finished = {y, 0};

    for (in.pixel = pixels.begin; in.pixel < pixels.end; in.pixel++) {
        memset(x + l->inputs, 0, sizeof(float) * (size_t)(l->half - l->inputs));
        elementwise_sweep(l->before_tiles, matrix_at(&l->source, t, in.pixel, 0), &in, 1, l->inputs);
        hadamard_butterflies(x, l->factor_size * l->order, l->order, l->scale);
        for (ptrdiff_t c = 0; l->factor_size > 1 && c < l->order; c += l->order >= 8 * LANES ? 8 * LANES : LANES)
            if (l->order >= 8 * LANES)
                hadamard_factor(l, factor, y + c, x + c, 8 * LANES);
            else
                hadamard_factor(l, factor, y + c, x + c, LANES);
        site_move(&out, &l->result, in.pixel, 0);
        elementwise_sweep(l->tiles, finished, &out, 1, l->outputs);
    }
}
