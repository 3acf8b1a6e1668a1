/* Writes a quantized layer's weights as a float matrix, from the Net and through the same decoders
 * as inference. */
#pragma once

#include "templates/quant_floats.h"
#include "templates/quant_weights.h"
#include "templates/shuffle.h"

typedef struct {
    quant_weights weights;
    void (*unpack[2])(const void *work); /* to floats; the second if the layer is irregular */
} quant_decompress_layer;

/* Where one pass's weights go. Those of a later pass add to the earlier ones. */
typedef struct {
    ptrdiff_t inputs;
    const int32_t *order; /* or null */
    int adds;
    float multiplier;
} weight_target;

/* Writes LANES places of an output's row, from `place` on. */
INLINE void put_weights(weight_target to, float *row, ptrdiff_t place, vf32 weights)
{
    float lanes[LANES];

    if (!to.order && !to.adds && place + LANES <= to.inputs) {
        vf32_store(row + place, vf32_mul(weights, vf32_splat(to.multiplier)));
        return;
    }
    vf32_store(lanes, weights);
    for (int i = 0; i < LANES; i++, place++) {
        const ptrdiff_t k = !to.order ? place : to.order[place] < 0 ? toggle_idle(to.order[place]) : to.order[place];

        if (k >= 0 && k < to.inputs)
            row[k] = (to.adds ? row[k] + lanes[i] : lanes[i]) * to.multiplier;
    }
}

/* Writes an unpacked block of the outputs from `first` on. */
INLINE void put_block(const quant_weights *q, weight_target to, float *matrix, const float *unpacked, ptrdiff_t first, ptrdiff_t block)
{
    for (ptrdiff_t n = first; n < lesser(first + PANEL_CHANNELS, q->outputs); n += LANES)
        for (ptrdiff_t i = 0; i < q->f.block; i += LANES) {
            vf32 rows[LANES];

            vf32_load_columns(rows, unpacked + i * PANEL_CHANNELS + n - first, PANEL_CHANNELS, LANES, LANES);
            ROLLED for (ptrdiff_t r = 0; r < lesser(LANES, q->outputs - n); r++)
                put_weights(to, matrix + (n + r) * q->inputs, block * q->f.block + i, rows[r]);
        }
}

KERNEL void quant_decompress_task(const void *layer, const task *t)
{
    const quant_decompress_layer *l = layer;
    const quant_weights *q = &l->weights;
    const quant_header *header = quant_header_at(q, t);
    const int32_t *order = header->reordered ? (const int32_t *)constants_at(t, q->order) : NULL;
    float unpacked[MOST_BLOCK_INPUTS * PANEL_CHANNELS];
    quant_work w = {.blocks = 1, .unpacked = unpacked};

    for (ptrdiff_t first = 0; first < q->outputs; first += PANEL_CHANNELS)
        for (ptrdiff_t block = 0; block < q->blocks; block++)
            for (int pass = 0; pass < header->passes; pass++) {
                const weight_target to = {q->inputs, order, pass > 0, pass == header->passes - 1 ? header->multiplier : 1};

                w.words = quant_block_at(q, t, first / PANEL_CHANNELS, block);
                w.table = &header->tables[pass];
                l->unpack[header->irregular](&w);
                put_block(q, to, t->spaces[ARGUMENTS], unpacked, first, block);
            }
}
