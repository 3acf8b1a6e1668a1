/* The Net of a GPU, over either device layer. Functions return null or the cause of failure. */
#pragma once

#include "runtime/gpu/pack.h"
#include "runtime/message.h"

typedef struct {
    const gpu_program *code;
    gpu_device device;
    gpu_memory constants;
    layer_weights *weights; /* for each step */
} gpu_net;

/* Decompression takes this much device memory at a time. */
enum { EXPORT_FLOATS = 1 << 24 };

/* Makes a result that was not computed plain to see. */
static void fill_with_nan(float *floats, ptrdiff_t count) { memset(floats, 0xff, sizeof *floats * (size_t)count); }

/* Launches those of a step's kernels that suit the occasion and b->rows. */
static const char *launch_step(const gpu_net *net, gpu_queue *queue, ptrdiff_t index, occasion when, bindings *b,
                               const gpu_memory *const *used)
{
    const gpu_step *s = net->code->steps[index];
    const char *cause = NULL;

    b->constants = net->constants.address;
    b->sizes = s->sizes;
    b->weights = net->weights[index];
    for (const dispatch *d = s->dispatches; d < s->dispatches + s->dispatch_count && !cause; d++)
        if (d->when == when && (d->cards & net->device.card) && d->least_rows <= b->rows && b->rows <= d->most_rows) {
            b->tiling = d->tiling;
            cause = queue_launch(queue, &net->device, d, (unsigned)ceil_div(b->rows, d->group_rows), b, used);
        }
    return cause;
}

/* Waits even after a failure, because the queue may still be using the host's memory. */
static const char *finish_queue(gpu_queue *queue, const char *cause)
{
    const char *later = queue_wait(queue);
    return cause ? cause : later;
}

static void net_destroy(gpu_net *net)
{
    if (!net)
        return;
    {
        const device_scope scope(&net->device);

        memory_destroy(&net->constants);
        device_close(&net->device);
    }
    free(net->weights);
    free(net);
}

static const char *net_upload(gpu_net *net, const float *constants)
{
    const gpu_memory *const used[] = {&net->constants, NULL};
    gpu_queue queue = {};
    bindings b = {};
    const char *cause = queue_create(&queue, &net->device);

    if (cause)
        return cause;
    b.rows = 1;
    cause = queue_upload(&queue, &net->constants, constants, (size_t)net->code->constant_bytes);
    for (ptrdiff_t i = 0; net->code->steps[i] && !cause; i++)
        cause = launch_step(net, &queue, i, AT_CREATION, &b, used);
    cause = finish_queue(&queue, cause);
    queue_destroy(&queue);
    return cause;
}

static const char *net_fill(gpu_net *net, const void *params, ptrdiff_t threads, char *buffer)
{
    const device_scope scope(&net->device);
    const char *cause = memory_create(&net->constants, &net->device, net->code->constant_bytes);
    size_t steps = 0;

    if (cause)
        return cause;
    while (net->code->steps[steps])
        steps++;
    net->weights = (layer_weights *)calloc(steps + 1, sizeof *net->weights);
    float *constants = (float *)calloc((size_t)net->code->constant_bytes + 1, 1);
    cause = constants && net->weights ? pack_constants(net->code, constants, net->weights, params, threads, buffer)
                                      : "out of memory";
    if (!cause)
        cause = net_upload(net, constants);
    free(constants);
    return cause;
}

/* `buffer` has CAUSE_BYTES, for a cause that is not a fixed text. */
static const char *net_create(gpu_net **result, const gpu_program *code, const entry_point *entries,
                              const void *params, ptrdiff_t threads, char *buffer)
{
    if (threads < 1)
        return "the number of threads must be at least 1";
    gpu_net *net = (gpu_net *)calloc(1, sizeof *net);
    if (!net)
        return "out of memory";
    net->code = code;

    const char *cause = device_open(&net->device, entries, buffer);
    if (!cause)
        cause = net_fill(net, params, threads, buffer);
    if (cause)
        net_destroy(net);
    else
        *result = net;
    return cause;
}

/* Decompresses the weights of a step. */
HELPER void net_export(const gpu_net *net, ptrdiff_t index, float *result)
{
    const device_scope scope(&net->device);
    const ptrdiff_t inputs = net->code->steps[index]->sizes.inputs, outputs = net->code->steps[index]->sizes.outputs;
    const ptrdiff_t rows = lesser(ceil_div(EXPORT_FLOATS, inputs), lesser(outputs, MOST_LAUNCH_ROWS));
    gpu_memory piece = {};
    const gpu_memory *const used[] = {&net->constants, &piece, NULL};
    gpu_queue queue = {};
    bindings b = {};
    const char *cause = queue_create(&queue, &net->device);

    if (!cause)
        cause = memory_create(&piece, &net->device, sizeof(float) * (uint64_t)(rows * inputs));
    b.tensors[0] = piece.address;
    for (ptrdiff_t first = 0; first < outputs && !cause; first += rows) {
        b.first = (int32_t)first;
        b.rows = (int32_t)lesser(rows, outputs - first);
        cause = launch_step(net, &queue, index, AT_EXPORT, &b, used);
        if (!cause)
            cause = queue_download(&queue, result + first * inputs, &piece, sizeof(float) * (size_t)(b.rows * inputs));
        cause = finish_queue(&queue, cause);
    }
    if (cause)
        fill_with_nan(result, outputs * inputs);
    memory_destroy(&piece);
    queue_destroy(&queue);
}
