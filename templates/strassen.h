/* A 1x1 convolution with one level of Strassen's algorithm: seven products in place of eight.
 *
 * A cell is two pixels, and the halves of their channels are the four blocks of a 2 x 2 matrix, in rows.
 * The sums of weights were made in NetCreate. */
#pragma once

#include "templates/elementwise.h"
#include "templates/points.h"
#include "templates/transform.h"
#include "templates/window.h"

typedef struct {
    view source, result;
    const view *operands;
    axis y, x;
    point_layer points;
    transform_function *input, *output;
    ptrdiff_t spare; /* in scratch memory */
    const tile_set *tiles;
} strassen_layer;

/* An odd last pixel is paired with itself. */
INLINE void strassen_inputs(const strassen_layer *l, const task *t, const point_strip *s)
{
    transform_work w;

    transform_runs(&w, 1, l->points.channels, 0, 0);
    w.out_stride = l->points.input_pitch;
    for (ptrdiff_t cell = s->cells.begin; cell < s->cells.end; cell++) {
        for (int i = 0; i < 2; i++) {
            const ptrdiff_t pixel = lesser(2 * cell + i, l->y.out * l->x.out - 1);
            const ptrdiff_t line = t->image * l->y.in + pixel / l->x.out * l->y.stride;

            w.in[2 * i] = view_at(&l->source, t->spaces, line * l->x.in + pixel % l->x.out * l->x.stride, 0);
            w.in[2 * i + 1] = w.in[2 * i] + l->points.channels;
        }
        w.out = point_inputs(&l->points, t, s, cell);
        l->input(&w);
    }
}

/* The panel's channels, and those that lie half the outputs further on. */
INLINE void strassen_outputs(const strassen_layer *l, const task *t, const point_strip *s, ptrdiff_t channel)
{
    const ptrdiff_t row_floats = point_row_floats(&l->points, channel), pixels = l->y.out * l->x.out;
    tile_function *const *functions = tiles_for(l->tiles, row_floats);
    site at = site_in(t, l->operands, &l->result);
    transform_work w;

    transform_runs(&w, 1, row_floats, 0, 0);
    w.out = t->scratch + l->spare;
    w.out_stride = row_floats;
    for (ptrdiff_t cell = s->cells.begin; cell < s->cells.end; cell++) {
        transform_rows(&w, t->scratch + l->points.products + (cell - s->cells.begin) * row_floats, l->points.product_pitch, 7);
        l->output(&w);
        for (int half = 0; half < 2; half++) {
            const matrix both = {w.out + half * row_floats, 2 * row_floats};

            site_move(&at, &l->result, t->image * pixels + 2 * cell, half * l->points.outputs + channel);
            functions[lesser(2, pixels - 2 * cell)](&at, &both);
        }
    }
}

KERNEL void strassen_task(const void *layer, const task *t)
{
    const strassen_layer *l = layer;
    const point_strip s = point_strip_of(&l->points, t);

    if (t->fresh)
        strassen_inputs(l, t, &s);
    for (ptrdiff_t channel = s.channels.begin; channel < s.channels.end; channel += l->points.tiles->channels) {
        points_multiply(&l->points, t, &s, channel);
        strassen_outputs(l, t, &s, channel);
    }
}
