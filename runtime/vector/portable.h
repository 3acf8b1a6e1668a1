/* The portable platform: four lanes in plain C99. It also defines what the vector layer means. */
#pragma once

#define TARGET

#include "runtime/half.h"

#include <math.h>

enum { LANES = 4 };

/* LANEWISE(result, a, op, b) is one instruction where the compiler has vector types. */
#if defined(__GNUC__)
typedef float vf32 __attribute__((vector_size(16)));
typedef uint32_t vi32 __attribute__((vector_size(16)));
#define LANE(x) (x)[i]
#define LANEWISE(result, a, op, b) (result) = (a)op(b)
#else
typedef struct {
    float lanes[LANES];
} vf32;
typedef struct {
    uint32_t lanes[LANES];
} vi32;
#define LANE(x) (x).lanes[i]
#define LANEWISE(result, a, op, b) EACH_LANE LANE(result) = LANE(a) op LANE(b)
#endif
#define EACH_LANE UNROLL for (int i = 0; i < LANES; i++)

/* Returns null, or what this CPU lacks. */
static const char *check_cpu(void) { return NULL; }

/* Loads and stores need no alignment. The _first forms touch only `count` lanes of memory, at
 * least one, and load zeros into the others. */
INLINE vf32 vf32_load_first(const void *from, int count)
{
    vf32 x = {0};
    memcpy(&x, from, sizeof(float) * (size_t)lesser(count, LANES));
    return x;
}

INLINE void vf32_store_first(void *to, vf32 x, int count)
{
    memcpy(to, &x, sizeof(float) * (size_t)lesser(count, LANES));
}

INLINE vf32 vf32_load(const void *from) { return vf32_load_first(from, LANES); }
INLINE void vf32_store(void *to, vf32 x) { vf32_store_first(to, x, LANES); }

INLINE vf32 vf32_splat(float x)
{
    const float lanes[LANES] = {x, x, x, x};
    return vf32_load(lanes);
}

/* clang-format off */
INLINE vf32 vf32_add(vf32 a, vf32 b) { LANEWISE(a, a, +, b); return a; }
INLINE vf32 vf32_sub(vf32 a, vf32 b) { LANEWISE(a, a, -, b); return a; }
INLINE vf32 vf32_mul(vf32 a, vf32 b) { LANEWISE(a, a, *, b); return a; }
INLINE vf32 vf32_div(vf32 a, vf32 b) { LANEWISE(a, a, /, b); return a; }
INLINE vf32 vf32_sqrt(vf32 x) { EACH_LANE LANE(x) = sqrtf(LANE(x)); return x; }
/* clang-format on */

/* a * b + c, rounded once or twice. */
INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return vf32_add(vf32_mul(a, b), c); }

INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 yes, vf32 no)
{
#if defined(__GNUC__)
    const vi32 less = (vi32)(a < b);
    return (vf32)((less & (vi32)yes) | (~less & (vi32)no));
#else
    EACH_LANE LANE(no) = LANE(a) < LANE(b) ? LANE(yes) : LANE(no);
    return no;
#endif
}

/* Both give b if either is not a number. */
INLINE vf32 vf32_min(vf32 a, vf32 b) { return vf32_if_less(a, b, a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return vf32_if_less(b, a, a, b); }

/* Lane i of the result is lane lanes[i] % LANES of x. */
INLINE vf32 vf32_permute(vf32 x, vi32 lanes)
{
    float from[LANES], to[LANES];
    vf32_store(from, x);
    EACH_LANE to[i] = from[LANE(lanes) % LANES];
    return vf32_load(to);
}

/* Interleaves the low (0) or high (1) halves: a0 b0 a1 b1. */
INLINE vf32 vf32_zip(vf32 a, vf32 b, int half)
{
    float from[2][LANES], to[LANES];
    vf32_store(from[0], a);
    vf32_store(from[1], b);
    EACH_LANE to[i] = from[i % 2][half * LANES / 2 + i / 2];
    return vf32_load(to);
}

/* Integer lanes wrap around, and shifts bring in zeros. */
/* clang-format off */
INLINE vi32 vi32_load(const void *from) { vi32 x; memcpy(&x, from, sizeof x); return x; }
INLINE void vi32_store(void *to, vi32 x) { memcpy(to, &x, sizeof x); }
INLINE vi32 vi32_splat(int32_t x) { const int32_t lanes[LANES] = {x, x, x, x}; return vi32_load(lanes); }
INLINE vi32 vi32_add(vi32 a, vi32 b) { LANEWISE(a, a, +, b); return a; }
INLINE vi32 vi32_sub(vi32 a, vi32 b) { LANEWISE(a, a, -, b); return a; }
INLINE vi32 vi32_and(vi32 a, vi32 b) { LANEWISE(a, a, &, b); return a; }
INLINE vi32 vi32_or(vi32 a, vi32 b) { LANEWISE(a, a, |, b); return a; }
INLINE vi32 vi32_xor(vi32 a, vi32 b) { LANEWISE(a, a, ^, b); return a; }
INLINE vi32 vi32_shl(vi32 x, int bits) { const vi32 n = vi32_splat(bits); LANEWISE(x, x, <<, n); return x; }
INLINE vi32 vi32_shr(vi32 x, int bits) { const vi32 n = vi32_splat(bits); LANEWISE(x, x, >>, n); return x; }
/* clang-format on */

/* To a nearest integer. The result for a value out of range is arbitrary. */
INLINE vi32 vi32_round(vf32 x)
{
    const vf32 half = vf32_if_less(x, vf32_splat(0), vf32_splat(-0.5f), vf32_splat(0.5f));
    vi32 rounded = vi32_splat(0);

    x = vf32_min(vf32_max(vf32_add(x, half), vf32_splat(-2e9f)), vf32_splat(2e9f));
    EACH_LANE LANE(rounded) = (uint32_t)(int32_t)LANE(x);
    return rounded;
}

/* These take their lanes as signed. */
INLINE vi32 vi32_shr_signed(vi32 x, int bits)
{
    const vi32 sign = vi32_splat(INT32_MIN);
    return vi32_sub(vi32_shr(vi32_xor(x, sign), bits), vi32_shr(sign, bits));
}

INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    EACH_LANE LANE(a) = (int32_t)LANE(a) > (int32_t)LANE(b) ? LANE(a) : LANE(b);
    return a;
}

/* Stores a byte for each lane. Lanes lie from -128 to 127. */
INLINE void vi32_store_bytes(void *to, vi32 x) { EACH_LANE((uint8_t *)to)[i] = (uint8_t)LANE(x); }

INLINE vi32 vi32_load_bytes(const void *from)
{
    vi32 x = vi32_splat(0);

    EACH_LANE LANE(x) = (uint32_t)((const int8_t *)from)[i];
    return x;
}

INLINE vf32 vf32_convert(vi32 x)
{
    vf32 converted = vf32_splat(0);
    EACH_LANE LANE(converted) = (float)(int32_t)LANE(x);
    return converted;
}

INLINE vf32 vf32_from_bits(vi32 x) { return vf32_load(&x); }
INLINE vi32 vi32_from_bits(vf32 x) { return vi32_load(&x); }

/* From IEEE binary16. */
INLINE vf32 vf32_load_halves(const void *from)
{
    uint16_t halves[LANES];
    vf32 x = vf32_splat(0);

    memcpy(halves, from, sizeof halves);
    EACH_LANE LANE(x) = half_to_float(halves[i]);
    return x;
}
