/* Elementwise layers that are fused into nothing else, and plain copies. */
#pragma once

#include "templates/tile.h"

typedef struct {
    view source, result;
    const view *operands;
    ptrdiff_t pixels, channels;
    const tile_set *tiles;
} elementwise_layer;

/* Rows of floats. */
typedef struct {
    const float *first;
    ptrdiff_t stride;
} matrix;

HELPER matrix matrix_at(const view *v, const task *t, ptrdiff_t pixel, ptrdiff_t channel)
{
    const matrix rows = {view_at(v, t->spaces, pixel, channel), v->stride};
    return rows;
}

INLINE void elementwise_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const matrix *from = work;

    (void)at;
    tile_read(t, rows, channels, from->first, from->stride);
}

/* Passes a rectangle through the tiles. `from` and `corner` say where it begins. */
KERNEL void elementwise_sweep(const tile_set *tiles, matrix from, const site *corner, ptrdiff_t pixels,
                              ptrdiff_t channels)
{
    site at = *corner;
    matrix piece = from;

    for (ptrdiff_t p = 0, rows; p < pixels; p += rows) {
        rows = pixels - p >= tiles->rows ? tiles->rows : 1;
        at.pixel = corner->pixel + p;
        for (ptrdiff_t c = 0; c < channels; c += tiles->channels) {
            at.channel = corner->channel + c;
            at.out = corner->out + p * at.out_stride + c;
            piece.first = from.first + p * from.stride + c;
            tiles_for(tiles, channels - c)[rows](&at, &piece);
        }
    }
}

/* Strips hold whole tiles, so that a pixel meets the same function on any number of threads. */
KERNEL void elementwise_task(const void *layer, const task *t)
{
    const elementwise_layer *l = layer;
    const ptrdiff_t rows = l->tiles->rows, width = l->tiles->channels;
    const ptrdiff_t first = t->image * l->pixels, count = t->images * l->pixels;
    const range strip = part_of(ceil_div(count, rows), t->strip, t->strips);
    const range band = band_of(t, ceil_div(l->channels, width));
    site at = site_in(t, l->operands, &l->result);

    site_move(&at, &l->result, first + strip.begin * rows, band.begin * width);
    elementwise_sweep(l->tiles, matrix_at(&l->source, t, at.pixel, at.channel), &at,
                      first + lesser(strip.end * rows, count) - at.pixel,
                      lesser(band.end * width, l->channels) - at.channel);
}
