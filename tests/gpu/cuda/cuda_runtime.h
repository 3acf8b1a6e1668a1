#pragma once

// As much of CUDA as the emitted code and bench/gpu/check.cu use, for a plain C++ compiler.

#include "../threads.h"

#include <cmath>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx model::thread_index
#define blockDim model::group_size
#define blockIdx model::group_index

struct alignas(8) uint2 {
    uint32_t x, y;
};

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct dim3 : model::Triple {
    explicit dim3(unsigned x, unsigned y = 1, unsigned z = 1) : Triple{x, y, z} {}
};

inline void __syncthreads() { model::group_barrier(); }
inline void __syncwarp() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}
void cudaGridDependencySynchronize();
inline float __uint_as_float(uint32_t x) { return __builtin_bit_cast(float, x); }
inline uint32_t __float_as_uint(float x) { return __builtin_bit_cast(uint32_t, x); }
inline int __popc(uint32_t x) { return __builtin_popcount(x); }
inline int min(int a, int b) { return a < b ? a : b; }
int __float2int_rn(float x);
float __shfl_xor_sync(unsigned mask, float x, int distance);
uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector);

// The instructions of runtime/gpu/ptx.h.
uint32_t halves_from(float low, float high);
uint32_t halves_sub(uint32_t a, uint32_t b);
uint32_t halves_fma(uint32_t a, uint32_t b, uint32_t c);
int dot_bytes(uint32_t codes, uint32_t inputs, int sum);
void mma_halves(float *c, const uint32_t *a, uint32_t b0, uint32_t b1);
uint4 load_matrices(const uint32_t *from, int lane);
void copy_later(uint32_t *to, const uint32_t *from, bool exist);

// Those of runtime/gpu/wgmma.h, which a build for sm_80 lacks.
#ifdef FOR_SM_80
#define HAS_WGMMA 0
#else
#define HAS_WGMMA 1
#endif
inline void show_copies_to_wgmma() {}
void wgmma_halves(float (*c)[4], const uint32_t *a, const uint32_t *b, int band_words);
inline void begin_wgmmas() {}

template <class Value>
void settle(Value & /*value*/)
{
}

namespace model {

/// Asynchronous instructions take effect as late as they may: when their thread waits for their set.
enum class Unit { Copies, Wgmmas };
void end_set(Unit unit);
void await_sets(Unit unit, size_t latest);

} // namespace model

inline void end_copies() { model::end_set(model::Unit::Copies); }
inline void end_wgmmas() { model::end_set(model::Unit::Wgmmas); }

template <int latest>
void await_copies()
{
    model::await_sets(model::Unit::Copies, latest);
}

template <int latest>
void await_wgmmas()
{
    model::await_sets(model::Unit::Wgmmas, latest);
}

enum cudaError_t { cudaSuccess, cudaErrorNoDevice, cudaErrorMemoryAllocation, cudaErrorLaunchFailure };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum { cudaStreamNonBlocking = 1, cudaStreamCaptureModeGlobal = 0 };

enum cudaDeviceAttr { cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaLaunchAttributeID { cudaLaunchAttributeProgrammaticStreamSerialization };

using cudaStream_t = struct CUstream_st *;
using cudaGraph_t = struct CUgraph_st *;
using cudaGraphExec_t = cudaGraph_t;

struct cudaFuncAttributes {
    int ptxVersion;
};

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    struct {
        int programmaticStreamSerializationAllowed;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 grid, group;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

const char *cudaGetErrorString(cudaError_t status);
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *entry);
cudaError_t cudaFuncSetAttribute(const void *entry, cudaFuncAttribute attribute, int value);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDevice(int *number);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaFree(void *address);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *entry, void **arguments);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return cudaGraphDestroy(executable); }
