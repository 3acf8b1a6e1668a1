/* Packing: makes the seven sums of weights for templates/strassen.h. Both halves of the inputs and of
 * the outputs are whole vectors. */
#pragma once

#include "templates/conv_pack.h"
#include "templates/transform.h"

typedef struct {
    filter_bank filters;
    transform_function *filter;
    ptrdiff_t outputs, panel_channels; /* the first in one half */
    ptrdiff_t biases, weights;         /* in the constants */
} strassen_pack_layer;

KERNEL void strassen_pack_task(const void *layer, const task *t)
{
    const strassen_pack_layer *l = layer;
    const ptrdiff_t inputs = l->filters.channels / 2;
    const range vectors = band_of(t, l->outputs / LANES);
    vf32 blocks[4][LANES];
    transform_work w;

    transform_rows(&w, (const float *)blocks, LANES * LANES, 4);
    for (ptrdiff_t output = vectors.begin * LANES; output < vectors.end * LANES; output += LANES) {
        const ptrdiff_t first = output / l->panel_channels * l->panel_channels;
        const ptrdiff_t row_floats = lesser(l->panel_channels, l->outputs - first);
        const affine maps[] = {filters_fold(&l->filters, t, output, LANES), filters_fold(&l->filters, t, l->outputs + output, LANES)};

        for (int half = 0; half < 2; half++)
            vf32_store(constants_at(t, l->biases + half * l->outputs + output), maps[half].shift);
        transform_runs(&w, LANES, LANES, LANES, row_floats);
        w.out_stride = inputs * row_floats;
        for (ptrdiff_t c = 0; c < inputs; c += LANES) {
            for (int block = 0; block < 4; block++) {
                filters_read(blocks[block], &l->filters, t, block % 2 * l->outputs + output, LANES, block / 2 * inputs + c);
                for (int i = 0; i < LANES; i++)
                    blocks[block][i] = vf32_mul(blocks[block][i], maps[block % 2].scale);
            }
            w.out = constants_at(t, l->weights + first * 7 * inputs + c * row_floats + output - first);
            l->filter(&w);
        }
    }
}
