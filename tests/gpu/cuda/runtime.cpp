// The CUDA runtime. A stream does nothing until it is waited for, and new memory holds NaNs.

#include "cuda_runtime.h"

#define GLOBAL
#include "../../../runtime/gpu/bindings.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

struct CUgraph_st {
    std::vector<std::function<void()>> work;
};

struct CUstream_st : CUgraph_st {
    CUgraph_st *capture = nullptr;
};

namespace {

std::set<const void *> allocations;
std::map<const void *, size_t> shared_limits; ///< by entry
bool capturing = false;
std::vector<bool> has_waited; ///< for earlier launches, by thread

int card_shared_bytes() { return (model::has_fault("small card") ? 99 : 227) * 1024; }

cudaError_t add_work(cudaStream_t stream, const std::function<void()> &work)
{
    model::require(!capturing || stream->capture != nullptr, "work goes to another stream during a capture");
    (capturing ? stream->capture : stream)->work.push_back(work);
    return cudaSuccess;
}

} // namespace

const char *cudaGetErrorString(cudaError_t status)
{
    static const char *const texts[] = {"no error", "no CUDA-capable device is detected", "out of memory",
                                        "unspecified launch failure"};
    return texts[status];
}

cudaError_t cudaGetDevice(int *number)
{
    *number = 0;
    return model::has_fault("device") ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr /*attribute*/, int /*device*/)
{
    *value = card_shared_bytes();
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void * /*entry*/)
{
    attributes->ptxVersion = model::has_fault("small card") ? 80 : 90;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *entry, cudaFuncAttribute /*attribute*/, int value)
{
    model::require(value <= card_shared_bytes(), "the card has less shared memory");
    shared_limits[entry] = value;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes)
{
    model::require(!capturing, "an allocation during a capture");
    if (model::has_fault(allocations.empty() ? "memory" : "more memory"))
        return cudaErrorMemoryAllocation;
    *address = std::memset(std::malloc(bytes), 0xff, bytes);
    allocations.insert(*address);
    return cudaSuccess;
}

cudaError_t cudaFree(void *address)
{
    model::require(allocations.erase(address) == 1, "cudaFree of what cudaMalloc did not give");
    std::free(address);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    model::require(allocations.count(kind == cudaMemcpyHostToDevice ? to : from) == 1,
                   "a copy goes the wrong way");
    return add_work(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned /*flags*/)
{
    *stream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    model::require(!capturing, "a wait during a capture");
    for (const auto &work : std::exchange(stream->work, {}))
        work();
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    model::require(stream->work.empty(), "a stream was never waited for");
    delete stream;
    return cudaSuccess;
}

void cudaGridDependencySynchronize() { has_waited[model::thread_index.x] = true; }

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *entry, void **arguments)
{
    const bindings b = *static_cast<const bindings *>(arguments[0]);
    const auto function = reinterpret_cast<void (*)(bindings)>(const_cast<void *>(entry));
    const bool overlaps = config->numAttrs > 0;
    if (b.scratch != nullptr && model::has_fault("launch"))
        return cudaErrorLaunchFailure;
    model::require(config->dynamicSmemBytes <= shared_limits[entry],
                   "a kernel may not have so much shared memory");
    return add_work(config->stream, [=, c = *config] {
        has_waited.assign(c.group.x, false);
        model::launch(c.grid, c.group.x, c.dynamicSmemBytes, [&] {
            function(b);
            model::require(!overlaps || has_waited[model::thread_index.x],
                           "a thread did not wait for earlier launches");
            has_waited[model::thread_index.x] = false;
        });
    });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int /*mode*/)
{
    stream->capture = new CUgraph_st;
    capturing = true;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = std::exchange(stream->capture, nullptr);
    capturing = false;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned /*flags*/)
{
    *executable = new CUgraph_st(*graph);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    for (const auto &work : executable->work)
        add_work(stream, work);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    return cudaSuccess;
}
