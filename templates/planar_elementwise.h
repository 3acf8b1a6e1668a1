/* Elementwise layers with a value for each channel, on planar images. A plane is one line. */
#pragma once

#include "templates/planar.h"

typedef struct {
    view source;
    planar_output out;
} planar_elementwise_layer;

KERNEL void planar_elementwise_task(const void *layer, const task *t)
{
    const planar_elementwise_layer *l = layer;
    const planar_output *o = &l->out;
    const ptrdiff_t width = o->tiles->channels;
    const range planes = strip_of(t, o->channels), band = band_of(t, ceil_div(o->width, width));
    planar_place p = planar_place_of(o, planes.begin);
    site at = site_in(t, o->operands, &o->result);

    for (ptrdiff_t plane = planes.begin; plane < planes.end; plane++, planar_advance(o, &p)) {
        site_move(&at, &o->result, p.image, planar_offset(o, p) + band.begin * width);
        elementwise_sweep(o->tiles, matrix_at(&l->source, t, at.pixel, at.channel), &at, 1,
                          lesser(band.end * width, o->width) - band.begin * width);
    }
}
