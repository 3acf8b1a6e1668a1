/* Packing: transforms filters for templates/winograd.h. A panel has a matrix for each point, with a
 * row for each input channel. Biases go apart, since they are added after the inverse transform. */
#pragma once

#include "templates/conv_pack.h"
#include "templates/output_groups.h"
#include "templates/transform.h"

typedef struct {
    filter_bank filters;
    void (*to_points)(const void *work); /* filter_points() */
    ptrdiff_t points, outputs, panel_channels;
    output_groups groups;
    ptrdiff_t biases, weights; /* in the constants */
    scaled_blocks scaled;
    ptrdiff_t spare; /* in scratch memory, for a panel on its way to be scaled */
} winograd_pack_layer;

typedef struct {
    float *filter; /* a vector for each tap, and room for one for each column and each point along y */
    float *points;
    ptrdiff_t pitch;
} filter_work;

INLINE void filter_points(const void *work, transform y, transform x)
{
    const filter_work w = *(const filter_work *)work;
    const ptrdiff_t line = x.inputs * LANES;
    float *spare = w.filter + y.inputs * line;

    ROLLED for (ptrdiff_t i = 0; i < line; i += LANES)
        transform_move(spare + i, line, y, w.filter + i, line);
    ROLLED for (int i = 0; i < y.outputs; i++)
        transform_move(w.points + i * x.outputs * w.pitch, w.pitch, x, spare + i * line, LANES);
}

INLINE void winograd_pack_vector(const winograd_pack_layer *l, const task *t, range outputs, float *column,
                                 ptrdiff_t row_floats)
{
    const filter_bank *f = &l->filters;
    const ptrdiff_t output = outputs.begin;
    const int lanes = (int)lesser(outputs.end - output, LANES);
    const affine map = filters_fold(f, t, output, lanes);
    filter_work w = {t->scratch, column, f->channels * row_floats};
    vf32 weights[LANES];

    vf32_store_first(constants_at(t, l->biases + output), map.shift, lanes);
    for (ptrdiff_t c = 0, index = 0; c < f->channels; c++, w.points += row_floats) {
        for (ptrdiff_t tap = 0; tap < f->height * f->width; tap++, index++) {
            if (index % LANES == 0)
                filters_read(weights, f, t, output, lanes, index);
            vf32_store(w.filter + tap * LANES, vf32_mul(weights[index % LANES], map.scale));
        }
        l->to_points(&w);
    }
}

KERNEL void winograd_pack_task(const void *layer, const task *t)
{
    const winograd_pack_layer *l = layer;
    const range panels = band_of(t, ceil_div(l->outputs, l->panel_channels));
    const ptrdiff_t rows = l->scaled.convert ? scaled_rows(&l->scaled) : l->filters.channels;

    for (ptrdiff_t first = panels.begin * l->panel_channels; first < panels.end * l->panel_channels; first += l->panel_channels) {
        const ptrdiff_t row_floats = round_up(lesser(l->panel_channels, l->outputs - first), LANES);
        float *packed = constants_at(t, l->weights + first * l->points * rows);
        float *floats = l->scaled.convert ? t->scratch + l->spare : packed;
        const scale_work matrices = {floats, packed, row_floats, row_floats, l->points};

        for (ptrdiff_t lane = 0; lane < row_floats; lane += LANES)
            winograd_pack_vector(l, t, outputs_from(l->groups, first + lane), floats + lane, row_floats);
        if (l->scaled.convert)
            l->scaled.convert(&l->scaled, t, matrices);
    }
}
