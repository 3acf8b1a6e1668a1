/* Writes a quantized layer's weights as a float matrix, from the Net and through the same decoders
 * as inference. */
#pragma once

#include "templates/quant_floats.h"
#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    void (*unpack[2])(const void *work); /* to floats; the second if the layer is irregular */
} quant_decompress_layer;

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
                const float multiplier = pass == header->passes - 1 ? header->multiplier : 1;

                w.words = quant_block_at(q, t, first / PANEL_CHANNELS, block);
                w.table = &header->tables[pass];
                l->unpack[header->irregular](&w);
                for (ptrdiff_t n = first; n < lesser(first + PANEL_CHANNELS, q->outputs); n++)
                    for (ptrdiff_t i = 0, place = block * q->f.block; i < q->f.block; i++, place++) {
                        const ptrdiff_t k = !order ? place : order[place] < 0 ? toggle_idle(order[place]) : order[place];
                        const float weight = unpacked[i * PANEL_CHANNELS + n - first];
                        float *row = t->spaces[ARGUMENTS] + n * q->inputs;

                        if (k >= 0 && k < q->inputs)
                            row[k] = (pass ? row[k] + weight : weight) * multiplier;
                    }
            }
}
