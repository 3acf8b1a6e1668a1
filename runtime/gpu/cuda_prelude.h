/* How CUDA spells what the kernels need. */
#pragma once

#include "runtime/base.h"

#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>

#define GLOBAL
#define SHARED
#define LOCAL
#define UNIFORM const

#undef INLINE
#undef UNROLL
#undef ROLLED
#define MEMBER __device__ __forceinline__
#define METHOD static MEMBER
#define INLINE METHOD MAYBE_UNUSED
#if defined(__CUDA_ARCH__)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define UNROLL
#define ROLLED
#endif

extern __shared__ __align__(128) float shared_memory[];

#define ENTRY(name, threads) static __global__ void __launch_bounds__(threads, 1) name(const bindings b)
#define THIS_WORKER \
    worker{(int)threadIdx.x, (int)blockDim.x, (int)blockIdx.x, (int)blockIdx.y, (int)blockIdx.z, shared_memory}

INLINE void group_barrier() { __syncthreads(); }

/* From sm_90 on, a launch may begin while earlier ones run. Every thread calls this before it touches anything but the
 * constants. The next launch may then begin in its turn. */
INLINE void await_earlier_launches()
{
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
    cudaGridDependencySynchronize();
#endif
}

INLINE float lane_exchange(float x, int distance) { return __shfl_xor_sync(0xffffffff, x, distance); }

INLINE float vf32_from_bits(uint32_t x) { return __uint_as_float(x); }
INLINE uint32_t vi32_from_bits(float x) { return __float_as_uint(x); }
INLINE uint32_t vi32_round(float x) { return (uint32_t)__float2int_rn(x); }
INLINE float vf32_sqrt(float x) { return sqrtf(x); }
INLINE int bit_count(uint32_t x) { return __popc(x); }

/* Byte i is the byte of high:low that nibble i of `places` names, from 0 to 7. */
INLINE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t places) { return __byte_perm(low, high, places); }

/* Byte i of `codes`, less a whole number. The byte becomes the low bits of 2^23, because conversions
 * from integers run at a fraction of the rate of additions. */
INLINE float code_minus(uint32_t codes, int i, float zero)
{
    return vf32_from_bits(pick_bytes(codes, 0x4b000000, 0x7650 + i)) - (8388608 + zero);
}

/* The compiler must have the value in a register here, and forgets how it was made. */
#if defined(__CUDA_ARCH__)
#define KEEP(...) asm("" : __VA_ARGS__)
#else
#define KEEP(...)
#endif

/* A thread decodes four neighbouring outputs. Each load fetches all four, and the compiler keeps one.
 * Without KEEP, it would first narrow them to the words that are used. */
INLINE uint32_t load_word(const uint32_t *words, unsigned lane)
{
    uint4 four = ((const uint4 *)words)[lane / 4];

    KEEP("+r"(four.x), "+r"(four.y), "+r"(four.z), "+r"(four.w));
    return lane % 4 == 0 ? four.x : lane % 4 == 1 ? four.y : lane % 4 == 2 ? four.z : four.w;
}

INLINE float load_half(const uint32_t *words, unsigned lane)
{
    uint2 four = ((const uint2 *)words)[lane / 4];

    KEEP("+r"(four.x), "+r"(four.y));
    return __half2float(__ushort_as_half((unsigned short)((lane % 4 < 2 ? four.x : four.y) >> lane % 2 * 16)));
}

INLINE uint32_t load_byte(const uint32_t *words, unsigned lane) { return (uint32_t)(int8_t)(words[lane / 4] >> lane % 4 * 8); }

#define LOAD_WORDS load_word
#define LOAD_HALVES load_half
#define LOAD_BYTES load_byte
