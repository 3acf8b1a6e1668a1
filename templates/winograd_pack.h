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
    scaled_blocks scaled;
    ptrdiff_t spare; /* in scratch memory, for a panel on its way to be scaled */
} winograd_pack_layer;

INLINE void winograd_pack_vector(const winograd_pack_layer *l, const task *t, ptrdiff_t output, float *column,
                                 ptrdiff_t row_floats)
{
    const filter_bank *f = &l->filters;
    const int lanes = (int)lesser(l->outputs - output, LANES);
    const affine map = filters_fold(f, t, output, lanes);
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
    across.out = column;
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
    const ptrdiff_t points = l->y.points * l->x.points;
    const ptrdiff_t rows = l->scaled.convert ? scaled_rows(&l->scaled) : l->filters.channels;

    for (ptrdiff_t first = panels.begin * l->panel_channels; first < panels.end * l->panel_channels; first += l->panel_channels) {
        const ptrdiff_t row_floats = round_up(lesser(l->panel_channels, l->outputs - first), LANES);
        float *packed = constants_at(t, l->weights + first * points * rows);
        float *floats = l->scaled.convert ? t->scratch + l->spare : packed;
        const scale_work matrices = {floats, packed, row_floats, row_floats, points};

        for (ptrdiff_t lane = 0; lane < row_floats; lane += LANES)
            winograd_pack_vector(l, t, first + lane, floats + lane, row_floats);
        if (l->scaled.convert)
            l->scaled.convert(&l->scaled, t, matrices);
    }
}
