/* Runs a program's packing steps on the host. */
#pragma once

#include "runtime/gpu/program.h"
#include "templates/copy_params.h"

#include <pthread.h>

enum { MOST_PACKERS = 64 };

typedef struct {
    const packing_step *step;
    task band;
    pthread_t id;
    int started;
} packer;

static void *packer_run(void *self)
{
    const packer *p = (const packer *)self;

    p->step->run(p->step->layer, &p->band);
    return NULL;
}

/* A band whose thread cannot start is done by the caller. Only steps of one band use scratch memory. */
static void pack_step(const packing_step *step, task t, ptrdiff_t threads)
{
    packer packers[MOST_PACKERS];

    t.bands = lesser(step->bands, lesser(threads, MOST_PACKERS));
    for (t.band = t.bands - 1; t.band >= 0; t.band--) {
        packer *p = &packers[t.band];

        p->step = step;
        p->band = t;
        p->started = t.band > 0 && pthread_create(&p->id, NULL, packer_run, p) == 0;
        if (!p->started)
            packer_run(p);
    }
    for (ptrdiff_t i = 0; i < t.bands; i++)
        if (packers[i].started)
            pthread_join(packers[i].id, NULL);
}

static layer_weights describe_weights(const quant_weights *w, const task *t)
{
    const quant_header *header = quant_header_at(w, t);
    layer_weights described;

    described.words = w->words;
    described.biases = w->biases;
    described.tables = (const float *)header->tables - constants_at(t, 0);
    described.order = header->reordered ? w->order : 0;
    described.panels = (int32_t)quant_panels(w);
    described.slices = (int32_t)(w->blocks * w->f.block / 32);
    described.steps = (int32_t)ceil_div(described.slices, 4);
    described.passes = header->passes;
    described.multiplier = header->multiplier;
    return described;
}

/* Fills the constants, and the `weights` of each step. Returns null or the cause of failure. */
static const char *pack_constants(const gpu_program *code, float *constants, layer_weights *weights,
                                  const void *params, ptrdiff_t threads, char *buffer)
{
    float *const spaces[] = {NULL, constants, (float *)params};
    task t = {};

    t.spaces = spaces;
    t.error = buffer;
    if (!(t.scratch = (float *)malloc((size_t)code->packing_scratch_bytes + 1)))
        return "out of memory";
    buffer[0] = 0;
    for (ptrdiff_t i = 0; code->packing[i] && !buffer[0]; i++)
        pack_step(code->packing[i], t, threads);
    free(t.scratch);
    if (buffer[0])
        return buffer;
    for (ptrdiff_t i = 0; code->steps[i]; i++)
        if (code->steps[i]->weights)
            weights[i] = describe_weights(code->steps[i]->weights, &t);
    return NULL;
}
