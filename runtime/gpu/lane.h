/* The vector layer of a GPU, where a thread is one lane. runtime/vector/portable.h defines what it means. */
#pragma once

#include "runtime/gpu/bindings.h"

typedef float vf32;
typedef uint32_t vi32;

/* A thread's place in its launch. */
typedef struct {
    int id, count; /* in its group */
    int x, y, z;   /* of the group */
    SHARED float *shared;
} worker;

#define BOUND UNIFORM bindings &

INLINE vf32 vf32_splat(float x) { return x; }
INLINE vf32 vf32_add(vf32 a, vf32 b) { return a + b; }
INLINE vf32 vf32_sub(vf32 a, vf32 b) { return a - b; }
INLINE vf32 vf32_mul(vf32 a, vf32 b) { return a * b; }
INLINE vf32 vf32_div(vf32 a, vf32 b) { return a / b; }
INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return a * b + c; }
INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 yes, vf32 no) { return a < b ? yes : no; }
INLINE vf32 vf32_min(vf32 a, vf32 b) { return a < b ? a : b; }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return b < a ? a : b; }
INLINE vf32 vf32_convert(vi32 x) { return (float)(int32_t)x; }

INLINE vi32 vi32_splat(int32_t x) { return (vi32)x; }
INLINE vi32 vi32_add(vi32 a, vi32 b) { return a + b; }
INLINE vi32 vi32_sub(vi32 a, vi32 b) { return a - b; }
INLINE vi32 vi32_and(vi32 a, vi32 b) { return a & b; }
INLINE vi32 vi32_or(vi32 a, vi32 b) { return a | b; }
INLINE vi32 vi32_xor(vi32 a, vi32 b) { return a ^ b; }
INLINE vi32 vi32_shl(vi32 x, int bits) { return x << bits; }
INLINE vi32 vi32_shr(vi32 x, int bits) { return x >> bits; }
INLINE vi32 vi32_shr_signed(vi32 x, int bits) { return (vi32)((int32_t)x >> bits); }

INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    const uint32_t nibbles = pick_bytes(x | x >> 4, 0, 0x4420), places = nibbles & 0x7777;
    return pick_bytes(pick_bytes(t0, t1, places), pick_bytes(t2, t3, places), 0x3210 | (nibbles & 0x8888) >> 1);
}

INLINE vi32 vi32_lookup_pairs(vi32 x, GLOBAL const uint16_t *table)
{
    return table[x & 255] | (uint32_t)table[x >> 16 & 255] << 16;
}
