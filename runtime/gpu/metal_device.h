/* The device layer over Metal 3, through the Objective-C runtime so that any C++ compiler builds it.
 * runtime/gpu/cuda_device.h says what the functions mean. */
#pragma once

#include "runtime/gpu/program.h"

#include <objc/message.h>
#include <objc/runtime.h>

extern "C" id MTLCreateSystemDefaultDevice(void);

typedef const char *entry_point;
#define ENTRY_POINT(name) #name

typedef unsigned long ns_uint;
typedef struct {
    ns_uint width, height, depth;
} mtl_size;

/* MTLGPUFamilyApple7, MTLGPUFamilyMetal3, MTLResourceStorageModeShared, MTLResourceUsageRead and Write,
 * and MTLCommandBufferStatusCompleted. */
static const long FAMILY_APPLE_7 = 1007, FAMILY_METAL_3 = 5001;
static const ns_uint STORAGE_SHARED = 0, READ_AND_WRITE = 3, STATUS_COMPLETED = 4;

template <class Result = id, class... Arguments>
static Result message(id receiver, const char *selector, Arguments... arguments)
{
    return ((Result(*)(id, SEL, Arguments...))objc_msgSend)(receiver, sel_registerName(selector), arguments...);
}

static id instance_of(const char *name) { return message((id)objc_getClass(name), "new"); }
static id string_of(const char *text) { return message((id)objc_getClass("NSString"), "stringWithUTF8String:", text); }
static void release(id object) { message<void>(object, "release"); }

typedef struct {
    id handle;
    id *pipelines; /* ends with a null pointer */
    int card;
} gpu_device;

typedef struct {
    float *address; /* for the GPU alone */
    id buffer;
} gpu_memory;

typedef struct {
    id handle;
    id commands, encoder; /* of the launches that are not yet committed */
} gpu_queue;

/* Frees Metal's temporary objects at its end. */
class device_scope {
public:
    explicit device_scope(const gpu_device *) : pool(instance_of("NSAutoreleasePool")) {}
    ~device_scope() { message<void>(pool, "drain"); }

private:
    id pool;
};

static const char *compile_failure(id error, char *buffer)
{
    const char *text = message<const char *>(message(error, "localizedDescription"), "UTF8String");

    snprintf(buffer, CAUSE_BYTES, "Metal cannot build the kernels: %s", text ? text : "it gives no reason");
    return buffer;
}

static const char *device_open(gpu_device *device, const entry_point *entries, char *buffer)
{
    const device_scope scope(device);
    size_t count = 0;
    id error = NULL;

    if (!(device->handle = MTLCreateSystemDefaultDevice()))
        return "there is no Metal device";
    if (!message<BOOL>(device->handle, "supportsFamily:", FAMILY_APPLE_7) ||
        !message<BOOL>(device->handle, "supportsFamily:", FAMILY_METAL_3))
        return "this network needs Metal 3 on an Apple M1, A14 or later";
    device->card = ALL_CARDS;
    while (entries[count])
        count++;
    if (!(device->pipelines = (id *)calloc(count + 1, sizeof(id))))
        return "out of memory";

    const id options = instance_of("MTLCompileOptions");
    message<void>(options, "setFastMathEnabled:", (BOOL)0); /* which would reorder exact decoding */
    const id library = message(device->handle, "newLibraryWithSource:options:error:", string_of(metal_source), options, &error);
    const char *cause = library ? NULL : compile_failure(error, buffer);

    for (size_t i = 0; i < count && !cause; i++) {
        const id function = message(library, "newFunctionWithName:", string_of(entries[i]));

        if (function)
            device->pipelines[i] = message(device->handle, "newComputePipelineStateWithFunction:error:", function, &error);
        if (!device->pipelines[i])
            cause = compile_failure(error, buffer);
        release(function);
    }
    release(library);
    release(options);
    return cause;
}

static void device_close(gpu_device *device)
{
    for (id *pipeline = device->pipelines; pipeline && *pipeline; pipeline++)
        release(*pipeline);
    free(device->pipelines);
    release(device->handle);
}

static const char *memory_create(gpu_memory *memory, const gpu_device *device, uint64_t bytes)
{
    if (bytes <= message<ns_uint>(device->handle, "maxBufferLength"))
        memory->buffer = message(device->handle, "newBufferWithLength:options:", (ns_uint)(bytes ? bytes : 1), STORAGE_SHARED);
    if (!memory->buffer)
        return "out of memory";
    memory->address = (float *)message<uint64_t>(memory->buffer, "gpuAddress");
    return NULL;
}

static void memory_destroy(gpu_memory *memory) { release(memory->buffer); }

static const char *queue_create(gpu_queue *queue, const gpu_device *device)
{
    queue->handle = message(device->handle, "newCommandQueue");
    return queue->handle ? NULL : "Metal cannot make a command queue";
}

static void queue_destroy(gpu_queue *queue) { release(queue->handle); }

static const char *queue_wait(gpu_queue *queue)
{
    const id commands = queue->commands;

    if (!queue->encoder)
        return NULL;
    message<void>(queue->encoder, "endEncoding");
    queue->commands = queue->encoder = NULL;
    message<void>(commands, "commit");
    message<void>(commands, "waitUntilCompleted");
    return message<ns_uint>(commands, "status") == STATUS_COMPLETED ? NULL : "the GPU did not complete its commands";
}

static const char *queue_upload(gpu_queue *queue, const gpu_memory *to, const void *from, size_t bytes)
{
    const char *cause = queue_wait(queue);

    memcpy(message<void *>(to->buffer, "contents"), from, bytes);
    return cause;
}

static const char *queue_download(gpu_queue *queue, void *to, const gpu_memory *from, size_t bytes)
{
    const char *cause = queue_wait(queue);

    memcpy(to, message<void *>(from->buffer, "contents"), bytes);
    return cause;
}

static const char *queue_launch(gpu_queue *queue, const gpu_device *device, const dispatch *d, unsigned z,
                                bindings *b, const gpu_memory *const *used)
{
    if (!queue->encoder) {
        queue->commands = message(queue->handle, "commandBuffer");
        queue->encoder = message(queue->commands, "computeCommandEncoder");
    }
    const id encoder = queue->encoder;
    if (!encoder)
        return "Metal cannot make a command buffer";
    message<void>(encoder, "setComputePipelineState:", device->pipelines[d->entry]);
    for (; *used; used++)
        message<void>(encoder, "useResource:usage:", (*used)->buffer, READ_AND_WRITE);
    message<void>(encoder, "setBytes:length:atIndex:", b, (ns_uint)sizeof *b, (ns_uint)0);
    message<void>(encoder, "setThreadgroupMemoryLength:atIndex:", (ns_uint)round_up(greater(d->shared_bytes, 1), 16), (ns_uint)0);
    message<void>(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", mtl_size{d->x, d->y, z}, mtl_size{d->threads, 1, 1});
    return NULL;
}
