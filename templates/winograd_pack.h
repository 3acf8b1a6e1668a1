/* Packing: transforms filters for templates/winograd.h. A panel has a matrix for each point, with a
 * row for each input channel. Biases go apart, since they are added after the inverse transform. */
#pragma once

#include "templates/conv_pack.h"
#include "templates/transform.h"

typedef struct {
    filter_bank filters;
    fast_axis y, x;
    ptrdiff_t outputs, panel_channels;
    ptrdiff_t biases, weights; /* in the constants */
} winograd_pack_layer;

INLINE void winograd_pack_vector(const winograd_pack_layer *l, const task *t, ptrdiff_t output)
{
    const filter_bank *f = &l->filters;
    const int lanes = (int)lesser(l->outputs - output, LANES);
    const affine map = filters_fold(f, t, output, lanes);
    const ptrdiff_t first = output / l->panel_channels * l->panel_channels;
    const ptrdiff_t row_floats = round_up(lesser(l->panel_channels, l->outputs - first), LANES);
    const ptrdiff_t matrix = f->channels * row_floats, line = f->width * LANES;
    float *filter = t->scratch, *half_done = filter + f->height * line;
    transform_work down, across;
    vf32 weights[LANES];

    vf32_store(constants_at(t, l->biases + output), map.shift);
    transform_rows(&down, filter, line, f->height);
    transform_runs(&down, 1, line, 0, 0);
    down.out = half_done;
    down.out_stride = line;
    transform_rows(&across, half_done, LANES, f->width);
    transform_runs(&across, l->y.points, LANES, line, l->x.points * matrix);
    across.out = constants_at(t, l->weights + first * l->y.points * l->x.points * f->channels + output - first);
    across.out_stride = matrix;
    for (ptrdiff_t c = 0, index = 0; c < f->channels; c++, across.out += row_floats) {
        for (ptrdiff_t tap = 0; tap < f->height * f->width; tap++, index++) {
            if (index % LANES == 0)
                filters_read(weights, f, t, output, lanes, index);
            vf32_store(filter + tap * LANES, vf32_mul(weights[index % LANES], map.scale));
        }
        l->y.filter(&down);
        l->x.filter(&across);
    }
}

KERNEL void winograd_pack_task(const void *layer, const task *t)
{
    const winograd_pack_layer *l = layer;
    const range panels = band_of(t, ceil_div(l->outputs, l->panel_channels));

    for (ptrdiff_t output = panels.begin * l->panel_channels;
         output < lesser(panels.end * l->panel_channels, l->outputs); output += LANES)
        winograd_pack_vector(l, t, output);
}
