/* Packing: completes the order in which a quantized layer's inputs are rounded.
 *
 * An input is idle if all its weights are zero. It adds nothing, but a large one would take the precision of its span
 * from the others. So the order marks it, and it is rounded as zero. */
#pragma once

#include "templates/quant_floats.h"
#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    void (*unpack[2])(const void *work); /* to floats; the second if the layer is irregular */
    ptrdiff_t sibling_order;             /* that of the first layer to round the same input alike, or 0 */
} quant_order_layer;

/* Settles the places of one block that have a weight in this panel, and returns how many are left. */
HELPER int settle_places(const quant_order_layer *l, const task *t, ptrdiff_t panel, ptrdiff_t block, char *unsettled)
{
    const quant_weights *q = &l->weights;
    const quant_header *header = quant_header_at(q, t);
    const ptrdiff_t channels = lesser(PANEL_CHANNELS, q->outputs - panel * PANEL_CHANNELS);
    quant_work w = {.words = quant_block_at(q, t, panel, block), .blocks = 1, .unpacked = t->scratch};
    int left = 0;

    for (int pass = 0; pass < header->passes; pass++) {
        w.table = &header->tables[pass];
        l->unpack[header->irregular](&w);
        for (int i = 0; i < q->f.block; i++)
            for (ptrdiff_t n = 0; n < channels && unsettled[i]; n++)
                unsettled[i] = w.unpacked[i * PANEL_CHANNELS + n] == 0;
    }
    for (int i = 0; i < q->f.block; i++)
        left += unsettled[i];
    return left;
}

KERNEL void quant_order_task(const void *layer, const task *t)
{
    const quant_order_layer *l = layer;
    const quant_weights *q = &l->weights;
    quant_header *header = quant_header_at(q, t);
    int32_t *order = (int32_t *)constants_at(t, q->order);

    for (ptrdiff_t block = 0; block < q->blocks; block++) {
        int32_t *places = order + block * q->f.block;
        char unsettled[MOST_BLOCK_INPUTS];

        for (int i = 0; i < q->f.block; i++)
            unsettled[i] = places[i] != NO_INPUT;
        for (ptrdiff_t panel = 0; panel < quant_panels(q) && settle_places(l, t, panel, block, unsettled) > 0; panel++) {}
        for (int i = 0; i < q->f.block; i++)
            if (unsettled[i]) {
                places[i] = toggle_idle(places[i]);
                header->reordered = 1;
            }
    }
    header->as_sibling = l->sibling_order && memcmp(order, constants_at(t, l->sibling_order), sizeof *order * (size_t)(q->blocks * q->f.block)) == 0;
}
