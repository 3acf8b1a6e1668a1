/* Four lanes in AArch64's Advanced SIMD, which two platforms share. portable.h says what each
 * function means. */
#pragma once

#include "runtime/base.h"

/* GCC's first scheduler would load all of a tile's operands at once, and spill sums to make room. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
#define TARGET __attribute__((optimize("no-schedule-insns")))
#else
#define TARGET
#endif

#include <arm_neon.h>

enum { LANES = 4 };
typedef float32x4_t vf32;
typedef uint32x4_t vi32;

/* Memory is read as bytes, which may have any type and alignment. */
INLINE vf32 vf32_splat(float x) { return vdupq_n_f32(x); }
INLINE vf32 vf32_load(const void *from) { return vreinterpretq_f32_u8(vld1q_u8(from)); }
INLINE void vf32_store(void *to, vf32 x) { vst1q_u8(to, vreinterpretq_u8_f32(x)); }

INLINE vf32 vf32_load_first(const void *from, int count)
{
    float32x2_t pair = vdup_n_f32(0), rest = pair;
    float last;

    if (count >= LANES)
        return vf32_load(from);
    if (count & 2)
        pair = vreinterpret_f32_u8(vld1_u8(from));
    if (count & 1) {
        memcpy(&last, (const char *)from + sizeof last * (size_t)(count - 1), sizeof last);
        rest = vset_lane_f32(last, rest, 0);
    }
    return count & 2 ? vcombine_f32(pair, rest) : vcombine_f32(rest, pair);
}

INLINE void vf32_store_first(void *to, vf32 x, int count)
{
    const float last = count & 2 ? vgetq_lane_f32(x, 2) : vgetq_lane_f32(x, 0);

    if (count >= LANES) {
        vf32_store(to, x);
        return;
    }
    if (count & 2)
        vst1_u8(to, vreinterpret_u8_f32(vget_low_f32(x)));
    if (count & 1)
        memcpy((char *)to + sizeof last * (size_t)(count - 1), &last, sizeof last);
}

INLINE vf32 vf32_add(vf32 a, vf32 b) { return vaddq_f32(a, b); }
INLINE vf32 vf32_sub(vf32 a, vf32 b) { return vsubq_f32(a, b); }
INLINE vf32 vf32_mul(vf32 a, vf32 b) { return vmulq_f32(a, b); }
INLINE vf32 vf32_div(vf32 a, vf32 b) { return vdivq_f32(a, b); }
INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
INLINE vf32 vf32_sqrt(vf32 x) { return vsqrtq_f32(x); }
INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 yes, vf32 no) { return vbslq_f32(vcltq_f32(a, b), yes, no); }

/* Neither fmin nor fminnm gives b whichever operand is not a number. */
INLINE vf32 vf32_min(vf32 a, vf32 b) { return vf32_if_less(a, b, a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return vf32_if_less(b, a, a, b); }

INLINE vf32 vf32_permute(vf32 x, vi32 lanes)
{
    const vi32 bytes = vmlaq_n_u32(vdupq_n_u32(0x03020100), vandq_u32(lanes, vdupq_n_u32(3)), 0x04040404);
    return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(x), vreinterpretq_u8_u32(bytes)));
}

INLINE vf32 vf32_zip(vf32 a, vf32 b, int half) { return half ? vzip2q_f32(a, b) : vzip1q_f32(a, b); }

INLINE vi32 vi32_splat(int32_t x) { return vdupq_n_u32((uint32_t)x); }
INLINE vi32 vi32_load(const void *from) { return vreinterpretq_u32_u8(vld1q_u8(from)); }
INLINE void vi32_store(void *to, vi32 x) { vst1q_u8(to, vreinterpretq_u8_u32(x)); }
INLINE vi32 vi32_add(vi32 a, vi32 b) { return vaddq_u32(a, b); }
INLINE vi32 vi32_sub(vi32 a, vi32 b) { return vsubq_u32(a, b); }
INLINE vi32 vi32_and(vi32 a, vi32 b) { return vandq_u32(a, b); }
INLINE vi32 vi32_or(vi32 a, vi32 b) { return vorrq_u32(a, b); }
INLINE vi32 vi32_xor(vi32 a, vi32 b) { return veorq_u32(a, b); }

/* The operators become immediate shifts once `bits` is known; the intrinsics for those want literals. */
INLINE vi32 vi32_shl(vi32 x, int bits) { return x << bits; }
INLINE vi32 vi32_shr(vi32 x, int bits) { return x >> bits; }
INLINE vi32 vi32_shr_signed(vi32 x, int bits) { return vreinterpretq_u32_s32(vreinterpretq_s32_u32(x) >> bits); }

INLINE vi32 vi32_max(vi32 a, vi32 b)
{
    return vreinterpretq_u32_s32(vmaxq_s32(vreinterpretq_s32_u32(a), vreinterpretq_s32_u32(b)));
}

INLINE void vi32_store_bytes(void *to, vi32 x)
{
    const uint16x4_t halves = vmovn_u32(x);
    const uint32_t four = vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0);

    memcpy(to, &four, sizeof four);
}

INLINE vi32 vi32_load_bytes(const void *from)
{
    int32_t four;

    memcpy(&four, from, sizeof four);
    return vreinterpretq_u32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four))))));
}

INLINE vf32 vf32_load_halves(const void *from) { return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from))); }
INLINE vi32 vi32_from_bits(vf32 x) { return vreinterpretq_u32_f32(x); }
INLINE vi32 vi32_round(vf32 x) { return vreinterpretq_u32_s32(vcvtnq_s32_f32(x)); }
INLINE vf32 vf32_convert(vi32 x) { return vcvtq_f32_s32(vreinterpretq_s32_u32(x)); }
INLINE vf32 vf32_from_bits(vi32 x) { return vreinterpretq_f32_u32(x); }
