/* Converts between the caller's planar tensors and the channels-last layout. */
#pragma once

#include "runtime/program.h"
#include "templates/shuffle.h"

typedef struct {
    view source, result;
    ptrdiff_t pixels, channels;
    int to_planar;
} transpose_layer;

INLINE void transpose_block(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride,
                            int rows, int columns)
{
    vf32 block[LANES];

    vf32_load_columns(block, from, from_stride, rows, columns);
    UNROLL for (int i = 0; i < LANES; i++)
        if (i < columns)
            vf32_store_first(to + i * to_stride, block[i], rows);
}

KERNEL void transpose_task(const void *layer, const task *t)
{
    const transpose_layer *l = layer;
    const view *planar = l->to_planar ? &l->result : &l->source;
    const view *packed = l->to_planar ? &l->source : &l->result;
    const range strip = part_of(ceil_div(l->pixels, LANES), t->strip, t->strips);
    const range band = band_of(t, ceil_div(l->channels, LANES));

    for (ptrdiff_t image = t->image; image < t->image + t->images; image++)
        for (ptrdiff_t c = band.begin * LANES; c < band.end * LANES; c += LANES)
            for (ptrdiff_t p = strip.begin * LANES; p < strip.end * LANES; p += LANES) {
                const int pixels = (int)lesser(l->pixels - p, LANES);
                const int channels = (int)lesser(l->channels - c, LANES);
                float *plane = view_at(planar, t->spaces, image, c * l->pixels + p);
                float *pixel = view_at(packed, t->spaces, image * l->pixels + p, c);

                if (l->to_planar)
                    transpose_block(plane, l->pixels, pixel, packed->stride, pixels, channels);
                else
                    transpose_block(pixel, packed->stride, plane, l->pixels, channels, pixels);
            }
}
