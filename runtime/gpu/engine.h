/* The Engine of a GPU, over either device layer. Functions return null or the cause of failure. */
#pragma once

#include "runtime/clock.h"
#include "runtime/gpu/net.h"

typedef struct {
    const gpu_net *net;
    gpu_queue queue;
    gpu_memory arena, scratch;
    gpu_memory *copies; /* of the tensors that the caller has on the host */
    double *seconds;
    const char *failure; /* the first since it was last asked for */
} gpu_engine;

static ptrdiff_t images_at_once(const gpu_program *code) { return lesser(code->most_images, MOST_LAUNCH_ROWS); }

static void engine_destroy(gpu_engine *engine)
{
    if (!engine)
        return;
    const device_scope scope(&engine->net->device);

    for (int i = 0; engine->copies && i < engine->net->code->argument_count; i++)
        memory_destroy(&engine->copies[i]);
    memory_destroy(&engine->arena);
    memory_destroy(&engine->scratch);
    queue_destroy(&engine->queue);
    free(engine->copies);
    free(engine);
}

static const char *engine_create(gpu_engine **result, const gpu_net *net, ptrdiff_t threads)
{
    const device_scope scope(&net->device);
    const gpu_program *code = net->code;

    if (threads < 1)
        return "the number of threads must be at least 1";
    gpu_engine *engine = (gpu_engine *)calloc(1, sizeof *engine);
    if (!engine)
        return "out of memory";
    engine->net = net;
    engine->copies = (gpu_memory *)calloc((size_t)code->argument_count, sizeof *engine->copies);

    const char *cause = engine->copies ? queue_create(&engine->queue, &net->device) : "out of memory";
    if (!cause)
        cause = memory_create(&engine->arena, &net->device, code->arena_bytes);
    if (!cause)
        cause = memory_create(&engine->scratch, &net->device, code->scratch_bytes);
    for (int i = 0; i < code->argument_count && !cause; i++)
        cause = memory_create(&engine->copies[i], &net->device,
                              sizeof(float) * (uint64_t)(images_at_once(code) * code->arguments[i].floats));
    if (cause)
        engine_destroy(engine);
    else
        *result = engine;
    return cause;
}

/* Queues the network on `images` images of tensors on the device, from image `first` on. It waits
 * only if there are `seconds` to add to. */
static const char *engine_launch(const gpu_engine *engine, gpu_queue *queue, const gpu_memory *arguments,
                                 ptrdiff_t first, ptrdiff_t images, double *seconds)
{
    const gpu_program *code = engine->net->code;
    const char *cause = seconds ? queue_wait(queue) : NULL;

    for (ptrdiff_t i = 0; code->steps[i] && !cause; i++) {
        const gpu_step *s = code->steps[i];
        const gpu_memory *used[2 + MOST_TENSORS + 1] = {&engine->net->constants, &engine->scratch};
        const int64_t start = seconds ? nanoseconds_now() : 0;
        bindings b = {};

        for (int j = 0; j < s->tensor_count; j++) {
            const view *v = &s->tensors[j];

            used[2 + j] = v->space == ARENA ? &engine->arena : &arguments[v->space - ARGUMENTS];
            b.tensors[j] = used[2 + j]->address + v->offset + (v->space == ARENA ? 0 : first * v->stride);
        }
        b.scratch = engine->scratch.address;
        b.rows = (int32_t)images;
        cause = launch_step(engine->net, queue, i, AT_INFERENCE, &b, used);
        if (seconds) {
            cause = finish_queue(queue, cause);
            seconds[i] += 1e-9 * (double)(nanoseconds_now() - start);
        }
    }
    return cause;
}

/* Runs `batch` images of tensors on the host. */
static void engine_run(gpu_engine *engine, float *const *tensors, ptrdiff_t batch)
{
    const device_scope scope(&engine->net->device);
    const gpu_program *code = engine->net->code;
    const argument *arguments = code->arguments;
    const char *cause = NULL;

    for (ptrdiff_t first = 0; first < batch && !cause; first += images_at_once(code)) {
        const ptrdiff_t images = lesser(batch - first, images_at_once(code));

        for (int i = 0; i < code->argument_count && !cause; i++)
            if (!arguments[i].written)
                cause = queue_upload(&engine->queue, &engine->copies[i], tensors[i] + first * arguments[i].floats,
                                     sizeof(float) * (size_t)(images * arguments[i].floats));
        if (!cause)
            cause = engine_launch(engine, &engine->queue, engine->copies, 0, images, engine->seconds);
        for (int i = 0; i < code->argument_count && !cause; i++)
            if (arguments[i].written)
                cause = queue_download(&engine->queue, tensors[i] + first * arguments[i].floats, &engine->copies[i],
                                       sizeof(float) * (size_t)(images * arguments[i].floats));
        cause = finish_queue(&engine->queue, cause);
    }
    for (int i = 0; i < code->argument_count && cause; i++)
        if (arguments[i].written)
            fill_with_nan(tensors[i], batch * arguments[i].floats);
    if (!engine->failure)
        engine->failure = cause;
}

/* Queues `batch` images of tensors on the device. */
HELPER const char *engine_enqueue(const gpu_engine *engine, gpu_queue *queue, const gpu_memory *tensors, ptrdiff_t batch)
{
    const device_scope scope(&engine->net->device);
    const ptrdiff_t most = images_at_once(engine->net->code);
    const char *cause = NULL;

    for (ptrdiff_t first = 0; first < batch && !cause; first += most)
        cause = engine_launch(engine, queue, tensors, first, lesser(batch - first, most), NULL);
    return cause;
}
