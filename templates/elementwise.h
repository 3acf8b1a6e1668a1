/* Elementwise layers that are fused into nothing else, and plain copies. */
#pragma once

#include "templates/tile.h"

typedef struct {
    view source, result;
    const view *operands;
    ptrdiff_t pixels, channels;
    const tile_set *tiles;
} elementwise_layer;

/* `work` is the view to read. */
INLINE void elementwise_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const view *source = work;
    tile_read(t, rows, channels, view_at(source, at->spaces, at->pixel, at->channel), source->stride);
}

/* Passes a rectangle of `source` through the tiles. at.out is where channel 0 of its first pixel goes. */
KERNEL void elementwise_sweep(const tile_set *tiles, const view *source, site at, range pixels, range channels)
{
    float *out = at.out;

    for (at.pixel = pixels.begin; at.pixel < pixels.end;) {
        const ptrdiff_t rows = pixels.end - at.pixel >= tiles->rows ? tiles->rows : 1;

        for (at.channel = channels.begin; at.channel < channels.end; at.channel += tiles->channels) {
            at.out = out + at.channel;
            tiles_for(tiles, channels.end - at.channel)[rows](&at, source);
        }
        at.pixel += rows;
        out += rows * at.out_stride;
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
    const range pixels = {first + strip.begin * rows, first + lesser(strip.end * rows, count)};
    const range channels = {band.begin * width, lesser(band.end * width, l->channels)};
    site at = site_in(t, l->operands, &l->result);

    site_move(&at, &l->result, pixels.begin, 0);
    elementwise_sweep(l->tiles, &l->source, at, pixels, channels);
}
