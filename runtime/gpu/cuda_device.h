/* The device layer over the CUDA runtime. Functions return null or the cause of failure. */
#pragma once

#include "runtime/gpu/program.h"

typedef void (*entry_point)(bindings);
#define ENTRY_POINT(name) name

typedef struct {
    int number;
    const entry_point *entries;
    int card;     /* SMALL_CARDS or LARGE_CARDS */
    int overlaps; /* whether the kernels were built to begin before the one before has ended */
} gpu_device;

typedef struct {
    float *address;
} gpu_memory;

/* Work on a queue runs in order, and the host does not wait for it. */
typedef struct {
    cudaStream_t stream;
} gpu_queue;

static const char *cause_of(cudaError_t status)
{
    if (status == cudaSuccess)
        return NULL;
    (void)cudaGetLastError(); /* or the program's own next check would find it */
    return cudaGetErrorString(status);
}

/* Makes a device current while it lives. */
class device_scope {
public:
    explicit device_scope(const gpu_device *device) : previous(-1)
    {
        int current = 0;

        if (!cause_of(cudaGetDevice(&current)) && current != device->number && !cause_of(cudaSetDevice(device->number)))
            previous = current;
    }

    ~device_scope()
    {
        if (previous >= 0)
            cause_of(cudaSetDevice(previous));
    }

private:
    int previous;
};

/* `entries` ends with a null pointer. `buffer` has CAUSE_BYTES. */
static const char *device_open(gpu_device *device, const entry_point *entries, char *buffer)
{
    const char *cause = cause_of(cudaGetDevice(&device->number));
    cudaFuncAttributes attributes = {};
    int shared_bytes = 0;

    if (!cause)
        cause = cause_of(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device->number));
    /* This loads each kernel now, and finds a card that they were not built for. */
    for (device->entries = entries; *entries && !cause; entries++)
        if (!(cause = cause_of(cudaFuncGetAttributes(&attributes, (const void *)*entries))))
            cause = cause_of(cudaFuncSetAttribute((const void *)*entries, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    device->card = shared_bytes >= LARGE_SHARED_BYTES ? LARGE_CARDS : SMALL_CARDS;
    device->overlaps = attributes.ptxVersion >= 90;
    if (cause)
        snprintf(buffer, CAUSE_BYTES, "no CUDA device can run this network: %s", cause);
    return cause ? buffer : NULL;
}

static void device_close(gpu_device *) {}

static const char *memory_create(gpu_memory *memory, const gpu_device *, uint64_t bytes)
{
    return cause_of(cudaMalloc((void **)&memory->address, (size_t)(bytes ? bytes : 1)));
}

static void memory_destroy(gpu_memory *memory)
{
    if (memory->address)
        cause_of(cudaFree(memory->address));
}

static const char *queue_create(gpu_queue *queue, const gpu_device *)
{
    return cause_of(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking));
}

static void queue_destroy(gpu_queue *queue)
{
    if (queue->stream)
        cause_of(cudaStreamDestroy(queue->stream));
}

static const char *queue_wait(gpu_queue *queue) { return cause_of(cudaStreamSynchronize(queue->stream)); }

/* The host's memory must last until the queue has been waited for. */
static const char *queue_upload(gpu_queue *queue, const gpu_memory *to, const void *from, size_t bytes)
{
    return cause_of(cudaMemcpyAsync(to->address, from, bytes, cudaMemcpyHostToDevice, queue->stream));
}

static const char *queue_download(gpu_queue *queue, void *to, const gpu_memory *from, size_t bytes)
{
    return cause_of(cudaMemcpyAsync(to, from->address, bytes, cudaMemcpyDeviceToHost, queue->stream));
}

/* `used` lists the memory that the bindings point into, and ends with a null pointer. */
static const char *queue_launch(gpu_queue *queue, const gpu_device *device, const dispatch *d, unsigned z,
                                bindings *b, const gpu_memory *const * /* used */)
{
    void *arguments[] = {b};
    cudaLaunchAttribute overlap = {};

    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;

    const cudaLaunchConfig_t config = {dim3(d->x, d->y, z), dim3(d->threads), d->shared_bytes, queue->stream,
                                       &overlap,            device->overlaps && d->when == AT_INFERENCE ? 1u : 0u};
    return cause_of(cudaLaunchKernelExC(&config, (const void *)device->entries[d->entry], arguments));
}
