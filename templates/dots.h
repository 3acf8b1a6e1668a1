/* FullyConnected with too few outputs to keep the multipliers busy. Its vectors run along the inputs. */
#pragma once

#include "templates/shuffle.h"
#include "templates/tile.h"

typedef struct {
    view source, result;
    const view *operands;
    ptrdiff_t inputs, weights; /* a row for each output, in the constants */
    const tile_set *tiles;
} dots_layer;

typedef struct {
    const float *inputs, *weights;
    ptrdiff_t length;
} dots_work;

/* The tile is one vector. With very few outputs, each has several sums, which take turns. */
INLINE void dots_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const dots_work w = *(const dots_work *)work;
    const int turns = LANES / 2 >= channels ? LANES / 2 / channels : 1;
    vf32 sums[LANES];
    ptrdiff_t i = 0;

    (void)rows, (void)at;
    UNROLL for (int k = 0; k < LANES; k++)
        sums[k] = vf32_splat(0);
    ROLLED for (; i + turns * LANES <= w.length; i += turns * LANES)
        UNROLL for (int k = 0; k < turns * channels; k++) {
            const ptrdiff_t first = i + k / channels * LANES;
            sums[k] = vf32_fma(vf32_load(w.inputs + first), vf32_load(w.weights + k % channels * w.length + first), sums[k]);
        }
    ROLLED for (; i < w.length; i += LANES) {
        const int lanes = (int)lesser(w.length - i, LANES);

        UNROLL for (int k = 0; k < channels; k++)
            sums[k] = vf32_fma(vf32_load_first(w.inputs + i, lanes), vf32_load_first(w.weights + k * w.length + i, lanes), sums[k]);
    }
    UNROLL for (int k = channels; k < turns * channels; k++)
        sums[k % channels] = vf32_add(sums[k % channels], sums[k]);
    t[0] = vf32_reduce_rows(sums, BY_SUM);
}

KERNEL void dots_task(const void *layer, const task *t)
{
    const dots_layer *l = layer;
    site at = site_in(t, l->operands, &l->result);

    for (ptrdiff_t image = t->image; image < t->image + t->images; image++) {
        const dots_work w = {view_at(&l->source, t->spaces, image, 0), constants_at(t, l->weights), l->inputs};

        site_move(&at, &l->result, image, 0);
        l->tiles->full[1](&at, &w);
    }
}
