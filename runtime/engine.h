/* The Net and the Engine behind the public API. Functions return null or the cause of failure. */
#pragma once

#include "runtime/deputy.h"
#include "runtime/executor.h"

typedef struct {
    const program *code;
    float *constants;
    supply memory;
} net_state;

typedef struct {
    const net_state *net;
    float *arena;
    executor workers;
    deputy first_thread;
    supply memory;
} engine_state;

static void net_destroy(net_state *net)
{
    if (!net)
        return;
    supply_return(net->memory, net->constants);
    supply_return(net->memory, net);
}

static const char *net_pack(net_state *net, const void *params, ptrdiff_t threads, char *buffer)
{
    float *const spaces[] = {NULL, net->constants, (float *)params};
    executor packers;
    const char *cause = executor_start(&packers, threads, net->code->packing_scratch_bytes, &net->memory);

    if (cause)
        return cause;
    packers.spaces = spaces;
    packers.steps = net->code->packing;
    packers.batch = 1;
    executor_run(&packers);
    executor_stop(&packers, net->memory);
    return packers.error[0] ? strcpy(buffer, packers.error) : NULL;
}

/* Takes the first of `programs`, which end with a null pointer, that this CPU can run. `buffer` has
 * CAUSE_BYTES, for a cause that names a layer. */
static const char *net_create(net_state **result, const program *const *programs, const void *params,
                              ptrdiff_t threads, supply memory, char *buffer)
{
    const char *cause = NULL;

    while (*programs && (cause = (*programs)->cpu_check()))
        programs++;
    if (!*programs)
        return cause;
    net_state *net = supply_take(&memory, sizeof *net);
    if (!net)
        return "out of memory";
    net->code = *programs;
    net->constants = supply_take(&memory, net->code->constant_bytes);
    net->memory = memory;
    cause = net->constants ? net_pack(net, params, threads, buffer) : "out of memory";
    if (cause)
        net_destroy(net);
    else
        *result = net;
    return cause;
}

HELPER void net_export(const net_state *net, ptrdiff_t index, float *result)
{
    float *const spaces[] = {NULL, net->constants, NULL, result};
    const task t = {.spaces = spaces};
    const step *export = net->code->exports[index];

    export->run(export->layer, &t);
}

static const char *engine_create(engine_state **result, const net_state *net, ptrdiff_t threads, supply memory)
{
    engine_state *engine = supply_take(&memory, sizeof *engine);
    float *arena = supply_take(&memory, net->code->arena_bytes);
    const char *cause = "out of memory";

    if (engine && arena)
        cause = executor_start(&engine->workers, threads, net->code->scratch_bytes, &memory);
    if (cause) {
        supply_return(memory, engine);
        supply_return(memory, arena);
        return cause;
    }
    engine->net = net;
    engine->arena = arena;
    engine->memory = memory;
    deputy_init(&engine->first_thread);
    *result = engine;
    return NULL;
}

/* `sizes` has the floats in one image of each of the caller's tensors, then 0. */
static void skip_images(float **spaces, const ptrdiff_t *sizes, ptrdiff_t images)
{
    for (ptrdiff_t i = 0; sizes[i]; i++)
        spaces[ARGUMENTS + i] += images * sizes[i];
}

static void engine_run_steps(engine_state *engine, ptrdiff_t first, const step *const *stop, ptrdiff_t images)
{
    engine->workers.steps = engine->workers.list + first;
    engine->workers.stop = stop;
    engine->workers.batch = images;
    deputy_call(&engine->first_thread, executor_run, &engine->workers);
}

/* Every image goes through the first one's place in the arena, so that one goes last. */
static void engine_run_lead(engine_state *engine, float **spaces, const ptrdiff_t *sizes, ptrdiff_t batch)
{
    const lead_steps *lead = &engine->net->code->lead;

    skip_images(spaces, sizes, batch);
    for (ptrdiff_t image = batch - 1; image >= 0; image--) {
        skip_images(spaces, sizes, -1);
        engine_run_steps(engine, 0, engine->workers.list + lead->steps, 1);
        for (const carried_tensor *c = lead->carried; image > 0 && c->image_floats > 0; c++)
            memcpy(engine->arena + c->offset + image * c->image_floats, engine->arena + c->offset,
                   sizeof(float) * (size_t)c->image_floats);
    }
}

/* Runs `batch` images, `most` at a time. The caller's tensors are at spaces[ARGUMENTS] and on, where they
 * are advanced. */
static void engine_run(engine_state *engine, float **spaces, const ptrdiff_t *sizes, ptrdiff_t batch,
                       ptrdiff_t most)
{
    const program *code = engine->net->code;

    spaces[ARENA] = engine->arena;
    spaces[CONSTANTS] = engine->net->constants;
    engine->workers.spaces = spaces;
    engine->workers.list = code->inference;
    while (batch > 0) {
        const ptrdiff_t images = lesser(batch, most);

        if (code->lead.steps > 0)
            engine_run_lead(engine, spaces, sizes, images);
        engine_run_steps(engine, code->lead.steps, NULL, images);
        skip_images(spaces, sizes, images);
        batch -= images;
    }
    engine->workers.spaces = NULL;
}

static void engine_destroy(engine_state *engine)
{
    if (!engine)
        return;
    deputy_destroy(&engine->first_thread);
    executor_stop(&engine->workers, engine->memory);
    supply_return(engine->memory, engine->arena);
    supply_return(engine->memory, engine);
}
