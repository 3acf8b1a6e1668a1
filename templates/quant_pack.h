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
    const range vectors = band_of(t, quant_panels(w) * w->panel_vectors);
    repack_job job = repack_job_for(w, &l->from, t);

    for (ptrdiff_t vector = vectors.begin; vector < vectors.end; vector++)
        for (job.block = 0; job.block < w->blocks; job.block++) {
            job.words = quant_block_at(w, t, vector, job.block);
            memset(job.words, 0, sizeof *job.words * LANES * (size_t)w->f.words);
            for (job.lane = 0; job.lane < lesser(LANES, w->outputs - vector * LANES); job.lane++) {
                job.output = vector * LANES + job.lane;
                l->repack(&job);
            }
        }
}
