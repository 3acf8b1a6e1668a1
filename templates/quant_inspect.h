/* Packing: checks a quantized layer's parameters, and fills its header, order and biases. */
#pragma once

#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    upstream from;
    inspect_function *inspect; /* or null */
    const char *name;
    ptrdiff_t tables;
    ptrdiff_t biases; /* in the parameters */
} quant_inspect_layer;

static void quant_inspect_task(const void *layer, const task *t)
{
    const quant_inspect_layer *l = (const quant_inspect_layer *)layer;
    const quant_weights *w = &l->weights;
    repack_job job = repack_job_for(w, &l->from, t);
    float *biases = constants_at(t, w->biases);

    memset(biases, 0, sizeof(float) * (size_t)(quant_panels(w) * PANEL_CHANNELS));
    memcpy(biases, params_at(t, l->biases), sizeof(float) * (size_t)w->outputs);
    memset(job.header, 0, sizeof(quant_header) + sizeof(code_table) * (size_t)l->tables);
    job.header->passes = 1;
    job.header->multiplier = 1;
    for (ptrdiff_t place = 0; w->order && place < job.places; place++)
        job.order[place] = place < w->inputs ? (int32_t)place : NO_INPUT;

    const char *cause = l->inspect ? l->inspect(&job) : NULL;
    if (cause)
        snprintf(t->error, CAUSE_BYTES, "%.100s%s", l->name, cause);
}
