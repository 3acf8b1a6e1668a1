/* Packing: repacks a quantized layer's blocks, and interleaves those of neighbouring outputs. */
#pragma once

#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    upstream from;
    repack_function *repack;
} quant_pack_layer;

/* Outputs past the last, and inputs past the last, stay zeros. */
static void quant_pack_task(const void *layer, const task *t)
{
    const quant_pack_layer *l = (const quant_pack_layer *)layer;
    const quant_weights *w = &l->weights;
    const range panels = band_of(t, quant_panels(w));
    repack_job job = repack_job_for(w, &l->from, t);

    for (ptrdiff_t number = panels.begin; number < panels.end; number++)
        for (job.block = 0; job.block < w->blocks; job.block++) {
            uint32_t *words = quant_block_at(w, t, number, job.block);

            memset(words, 0, sizeof *words * PANEL_CHANNELS * (size_t)w->f.words);
            for (int i = 0; i < lesser(PANEL_CHANNELS, w->outputs - number * PANEL_CHANNELS); i++) {
                job.output = number * PANEL_CHANNELS + i;
                job.lane = i % LANES;
                job.words = words + i - job.lane;
                l->repack(&job);
            }
        }
}
