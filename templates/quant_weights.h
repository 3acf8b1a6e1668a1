/* A quantized layer's weights in the constants. */
#pragma once

#include "templates/formats/repack.h"

/* 1 on a core whose int8 products are slower than those that its platform was tuned for. */
#ifndef OLDER_CORE
#define OLDER_CORE 0
#endif

/* A panel has PANEL_CHANNELS outputs. It holds their first blocks, then their second. */
typedef struct {
    format f;
    ptrdiff_t inputs, outputs, blocks;
    ptrdiff_t header, order, biases, words; /* offsets; `order` is 0 unless inputs may be reordered or idle */
} quant_weights;

HELPER quant_header *quant_header_at(const quant_weights *w, const task *t)
{
    return (quant_header *)constants_at(t, w->header);
}

HELPER ptrdiff_t quant_panels(const quant_weights *w) { return ceil_div(w->outputs, PANEL_CHANNELS); }

HELPER uint32_t *quant_block_at(const quant_weights *w, const task *t, ptrdiff_t panel_number, ptrdiff_t block)
{
    return (uint32_t *)constants_at(t, w->words) + (panel_number * w->blocks + block) * w->f.words * PANEL_CHANNELS;
}

HELPER repack_job repack_job_for(const quant_weights *w, const upstream *from, const task *t)
{
    int32_t *order = (int32_t *)constants_at(t, w->order);
    const repack_job job = {w->f, from, t, quant_header_at(w, t), order, w->blocks * w->f.block, 0, 0, 0, NULL, NULL};

    return job;
}

/* The records of templates/quant_round.h for the task's images. */
HELPER char *records_at(const view *records, const task *t)
{
    return (char *)((records->space == SCRATCH ? t->scratch : t->spaces[records->space]) + records->offset);
}
