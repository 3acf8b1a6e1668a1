/* Maximum and average pooling. A tile is one pixel. */
#pragma once

#include "templates/tile.h"
#include "templates/window.h"

typedef struct {
    view source, result;
    const view *operands;
    axis y, x;
    ptrdiff_t channels;
    ptrdiff_t padded_height, padded_width; /* if an average counts padding, and otherwise 0 */
    const tile_set *tiles;
} pool_layer;

typedef struct {
    const float *corner;
    ptrdiff_t height, width, row_stride, pixel_stride;
    ptrdiff_t count; /* that an average divides by */
} pool_work;

INLINE void pool_reduce(tile t, int rows, int channels, const pool_work *w, ptrdiff_t channel, int maximum)
{
    for (ptrdiff_t y = 0; y < w->height; y++)
        ROLLED for (ptrdiff_t x = 0; x < w->width; x++) {
            const float *in = w->corner + y * w->row_stride + x * w->pixel_stride + channel;

            EACH_CELL {
                const vf32 value = vf32_load_first(in + v * LANES, CELL_LANES);
                CELL = maximum ? vf32_max(CELL, value) : vf32_add(CELL, value);
            }
        }
}

INLINE void pool_max_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const pool_work *w = work;

    tile_read(t, rows, channels, w->corner + at->channel, 0);
    pool_reduce(t, rows, channels, w, at->channel, 1);
}

INLINE void pool_average_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const pool_work *w = work;

    tile_splat(t, rows, channels, 0);
    pool_reduce(t, rows, channels, w, at->channel, 0);
    EACH_CELL CELL = vf32_mul(CELL, vf32_splat(1 / (float)w->count));
}

KERNEL void pool_task(const void *layer, const task *t)
{
    const pool_layer *l = layer;
    const range lines = strip_of(t, l->y.out);
    const ptrdiff_t width = l->tiles->channels;
    const range band = band_of(t, ceil_div(l->channels, width));
    site at = site_in(t, l->operands, &l->result);
    pool_work w = {NULL, 0, 0, l->y.dilation * l->x.in * l->source.stride, l->x.dilation * l->source.stride, 0};

    for (ptrdiff_t line = lines.begin; line < lines.end; line++) {
        const pool_span ys = pool_window(&l->y, line % l->y.out, l->padded_height);
        const ptrdiff_t first = (line / l->y.out * l->y.in + ys.first) * l->x.in;

        w.height = ys.taps;
        for (ptrdiff_t x = 0; x < l->x.out; x++) {
            const pool_span xs = pool_window(&l->x, x, l->padded_width);

            w.width = xs.taps;
            w.count = ys.counted * xs.counted;
            w.corner = view_at(&l->source, t->spaces, first + xs.first, 0);
            for (ptrdiff_t c = band.begin * width; c < band.end * width; c += width) {
                site_move(&at, &l->result, line * l->x.out + x, c);
                tiles_for(l->tiles, l->channels - c)[1](&at, &w);
            }
        }
    }
}
