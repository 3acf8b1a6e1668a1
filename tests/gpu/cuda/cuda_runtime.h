#pragma once

// As much of CUDA as the emitted code and bench/gpu/check.cu use, for a plain C++ compiler.

#include "../threads.h"

#include <cmath>

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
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

template <class Vector>
Vector __ldg(const Vector *from)
{
    model::require(reinterpret_cast<uintptr_t>(from) % sizeof(Vector) == 0, "a load is misaligned");
    return *from;
}

inline void __syncthreads() { model::group_barrier(); }
inline void __syncwarp() { model::warp_barrier(); }
inline float __uint_as_float(uint32_t x) { return __builtin_bit_cast(float, x); }
inline uint32_t __float_as_uint(float x) { return __builtin_bit_cast(uint32_t, x); }
inline int __popc(uint32_t x) { return __builtin_popcount(x); }
int __float2int_rn(float x);
float __shfl_xor_sync(unsigned mask, float x, int distance);
uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector);

// The instructions of runtime/gpu/ptx.h.
uint32_t halves_from(float low, float high);
uint32_t halves_sub(uint32_t a, uint32_t b);
uint32_t halves_fma(uint32_t a, uint32_t b, uint32_t c);
int dot_bytes(uint32_t codes, uint32_t inputs, int sum);
void mma_halves(float *c, const uint32_t *a, uint32_t b0, uint32_t b1);
void mma_bytes_16(int *c, const uint32_t *a, uint32_t b0);
void mma_bytes_32(int *c, const uint32_t *a, uint32_t b0, uint32_t b1);

enum cudaError_t { cudaSuccess, cudaErrorNoDevice, cudaErrorMemoryAllocation, cudaErrorLaunchFailure };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum { cudaStreamNonBlocking = 1, cudaStreamCaptureModeGlobal = 0 };

struct cudaFuncAttributes {};
using cudaStream_t = struct CUstream_st *;
using cudaGraph_t = struct CUgraph_st *;
using cudaGraphExec_t = cudaGraph_t;

const char *cudaGetErrorString(cudaError_t status);
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, const void *) { return cudaSuccess; }
cudaError_t cudaGetDevice(int *number);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaFree(void *address);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaLaunchKernel(const void *entry, dim3 grid, dim3 group, void **arguments, size_t shared_bytes,
                             cudaStream_t stream);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return cudaGraphDestroy(executable); }
