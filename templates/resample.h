/* Makes each output pixel a weighted sum of input pixels, by a table for each axis: Resize, Pad, and
 * the two halves of ConvTranspose that are not a convolution. A tile is one pixel. */
#pragma once

#include "templates/taps.h"
#include "templates/tile.h"

typedef struct {
    view source, result;
    const view *operands;
    tap_table y, x;
    ptrdiff_t input_pixels, channels;
    float fill; /* for a pixel that has no taps */
    const tile_set *tiles;
} resample_layer;

typedef struct {
    const float *image;
    const tap *y, *y_end, *x, *x_end;
    float fill;
} resample_work;

INLINE void resample_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const resample_work *w = work;

    tile_splat(t, rows, channels, w->y == w->y_end || w->x == w->x_end ? w->fill : 0);
    for (const tap *y = w->y; y < w->y_end; y++)
        ROLLED for (const tap *x = w->x; x < w->x_end; x++) {
            const float *in = w->image + y->offset + x->offset + at->channel;
            EACH_CELL CELL = vf32_fma(vf32_load_first(in + v * LANES, CELL_LANES), vf32_splat(y->weight * x->weight), CELL);
        }
}

KERNEL void resample_task(const void *layer, const task *t)
{
    const resample_layer *l = layer;
    const range lines = strip_of(t, l->y.outputs), columns = band_of(t, l->x.outputs);
    site at = site_in(t, l->operands, &l->result);
    resample_work w = {.fill = l->fill};

    for (ptrdiff_t line = lines.begin; line < lines.end; line++) {
        w.image = view_at(&l->source, t->spaces, line / l->y.outputs * l->input_pixels, 0);
        w.y = l->y.taps + l->y.starts[line % l->y.outputs];
        w.y_end = l->y.taps + l->y.starts[line % l->y.outputs + 1];
        for (ptrdiff_t x = columns.begin; x < columns.end; x++) {
            w.x = l->x.taps + l->x.starts[x];
            w.x_end = l->x.taps + l->x.starts[x + 1];
            for (ptrdiff_t c = 0; c < l->channels; c += l->tiles->channels) {
                site_move(&at, &l->result, line * l->x.outputs + x, c);
                tiles_for(l->tiles, l->channels - c)[1](&at, &w);
            }
        }
    }
}
