/* How Metal spells what the kernels need. runtime/gpu/cuda_prelude.h says what they mean. */
#pragma once

#include <metal_stdlib>

#define NO_REPACKERS
#define GLOBAL device
#define SHARED threadgroup
#define LOCAL thread
#define UNIFORM constant

#define METHOD static inline
#define INLINE static inline __attribute__((unused))
#define UNROLL _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

#define ENTRY(name, threads)                                                              \
    [[max_total_threads_per_threadgroup(threads)]] kernel void name(                      \
        constant bindings &b [[buffer(0)]], threadgroup float *shared [[threadgroup(0)]], \
        uint3 id [[thread_position_in_threadgroup]], uint3 count [[threads_per_threadgroup]], \
        uint3 group [[threadgroup_position_in_grid]])
#define THIS_WORKER worker{(int)id.x, (int)count.x, (int)group.x, (int)group.y, (int)group.z, shared}

#define LOAD_WORDS(words, lane) (words)[lane]
#define LOAD_HALVES(words, lane) (float)((device const half *)(words))[lane]
#define LOAD_BYTES(words, lane) (uint32_t)((device const int8_t *)(words))[lane]

INLINE void group_barrier() { metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup); }
INLINE void await_earlier_launches() {}
INLINE float lane_exchange(float x, int distance) { return metal::simd_shuffle_xor(x, (ushort)distance); }

INLINE float vf32_from_bits(uint32_t x) { return as_type<float>(x); }
INLINE uint32_t vi32_from_bits(float x) { return as_type<uint32_t>(x); }
INLINE uint32_t vi32_round(float x) { return (uint32_t)(int32_t)metal::rint(x); }
INLINE float vf32_sqrt(float x) { return metal::sqrt(x); }
INLINE int bit_count(uint32_t x) { return (int)metal::popcount(x); }

INLINE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t places)
{
    uint32_t picked = 0;

    UNROLL for (int i = 0; i < 4; i++, places >>= 4)
        picked |= ((places & 4 ? high : low) >> 8 * (places & 3) & 255) << 8 * i;
    return picked;
}

INLINE float code_minus(uint32_t codes, int i, float zero) { return (float)(codes >> 8 * i & 255) - zero; }
