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
    executor workers; /* first, so that the threader's order begins a cache line */
    const net_state *net;
    float *arena;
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
    const step *const *steps = net->code->packing;
    executor packers;
    const char *cause = executor_start(&packers, steps, threads, net->code->packing_scratch_bytes, &net->memory);

    if (cause)
        return cause;
    for (ptrdiff_t i = 0; steps[i] && !packers.error[0]; i = pass_after(steps, i))
        executor_run(&packers, spaces, i, i + 1, 1);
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
    net->constants = supply_take(&memory, net->code->constant_bytes + net->code->margin_bytes);
    net->memory = memory;
    cause = net->constants ? net_pack(net, params, threads, buffer) : "out of memory";
    if (cause) {
        net_destroy(net);
        return cause;
    }
    map_pages((char *)net->constants + net->code->constant_bytes, net->code->margin_bytes);
    *result = net;
    return NULL;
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
        cause = executor_start(&engine->workers, net->code->inference, threads, net->code->scratch_bytes, &memory);
    if (cause) {
        supply_return(memory, engine);
        supply_return(memory, arena);
        return cause;
    }
    map_pages(arena, net->code->arena_bytes);
    map_pages(engine->workers.scratch, engine->workers.scratch_bytes * (uint64_t)threads);
    engine->net = net;
    engine->arena = arena;
    engine->memory = memory;
    deputy_init(&engine->first_thread);
    *result = engine;
    return NULL;
}

typedef struct {
    engine_state *engine;
    float **spaces;
    const ptrdiff_t *sizes; /* the floats in one image of each of the caller's tensors, then 0 */
    ptrdiff_t batch, most;
} inference;

static void skip_images(const inference *call, ptrdiff_t images)
{
    for (ptrdiff_t i = 0; call->sizes[i]; i++)
        call->spaces[ARGUMENTS + i] += images * call->sizes[i];
}

/* Every image goes through the first one's place in the arena, so that one goes last. */
static void run_lead(const inference *call, const lead_steps *lead, ptrdiff_t batch)
{
    executor *workers = &call->engine->workers;
    float *arena = call->spaces[ARENA];

    skip_images(call, batch);
    for (ptrdiff_t image = batch - 1; image >= 0; image--) {
        skip_images(call, -1);
        executor_run(workers, call->spaces, 0, lead->steps, 1);
        for (const carried_tensor *c = lead->carried; image > 0 && c->image_floats > 0; c++)
            memcpy(arena + c->offset + image * c->image_floats, arena + c->offset, sizeof(float) * (size_t)c->image_floats);
    }
}

static void run_inference(void *context)
{
    const inference *call = context;
    const lead_steps *lead = &call->engine->net->code->lead;

    for (ptrdiff_t left = call->batch, images; left > 0; left -= images) {
        images = lesser(left, call->most);
        if (lead->steps > 0)
            run_lead(call, lead, images);
        executor_run(&call->engine->workers, call->spaces, lead->steps, PTRDIFF_MAX, images);
        skip_images(call, images);
    }
}

/* Runs `batch` images, `most` at a time. The caller's tensors are at spaces[ARGUMENTS] and on, where they
 * are advanced. */
static void engine_run(engine_state *engine, float **spaces, const ptrdiff_t *sizes, ptrdiff_t batch,
                       ptrdiff_t most)
{
    inference call = {engine, spaces, sizes, batch, most};

    spaces[ARENA] = engine->arena;
    spaces[CONSTANTS] = engine->net->constants;
    deputy_call(&engine->first_thread, run_inference, &call);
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
