/* Maximum and average pooling. A tile is one pixel, or a few whose windows are whole and a step apart. */
#pragma once

#include "templates/shuffle.h"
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

/* Combines the window's lines, over `columns` pixels, into each row of the tile. Rows are a pixel apart. */
INLINE void pool_reduce(tile t, int rows, int channels, const pool_work *w, ptrdiff_t channel, ptrdiff_t columns, reduction how)
{
    const float *corner = w->corner + channel;

    if (how == BY_MAX)
        tile_read(t, rows, channels, corner, w->pixel_stride);
    else
        tile_splat(t, rows, channels, 0);
    for (ptrdiff_t y = 0; y < w->height; y++)
        ROLLED for (ptrdiff_t x = 0; x < columns; x++) {
            const float *in = corner + y * w->row_stride + x * w->pixel_stride;

            EACH_CELL CELL = vf32_combine(CELL, vf32_load_first(in + r * w->pixel_stride + v * LANES, CELL_LANES), how);
        }
}

/* Several rows share the columns of their windows, which are `size` wide. */
INLINE void pool_fill(tile t, int rows, int channels, const site *at, const void *work, int size, reduction how)
{
    const pool_work *w = work;
    tile columns;

    if (rows == 1) {
        pool_reduce(t, 1, channels, w, at->channel, w->width, how);
    } else {
        pool_reduce(columns, rows + size - 1, channels, w, at->channel, 1, how);
        EACH_CELL {
            CELL = columns[r * VECTORS + v];
            UNROLL for (int x = 1; x < size; x++)
                CELL = vf32_combine(CELL, columns[(r + x) * VECTORS + v], how);
        }
    }
    if (how == BY_SUM)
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
        for (ptrdiff_t x = 0, rows; x < l->x.out; x += rows) {
            const pool_span xs = pool_window(&l->x, x, l->padded_width);

            rows = l->tiles->rows;
            if (xs.taps < l->x.size || xs.first + rows + l->x.size - 1 > l->x.in || x + rows > l->x.out)
                rows = 1;
            w.width = xs.taps;
            w.count = ys.counted * xs.counted;
            w.corner = view_at(&l->source, t->spaces, first + xs.first, 0);
            for (ptrdiff_t c = band.begin * width; c < band.end * width; c += width) {
                site_move(&at, &l->result, line * l->x.out + x, c);
                tiles_for(l->tiles, l->channels - c)[rows](&at, &w);
            }
        }
    }
}
