/* Bytes on AArch64, for two platforms that differ in signed_dot(). portable.h says what each
 * function means. */
#pragma once

#include "runtime/vector/neon_float.h"

/* Adds to each lane the products of its four signed bytes with the first four of `inputs`. */
INLINE int32x4_t signed_dot(int32x4_t sums, int8x16_t codes, int8x8_t inputs);

INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    const vi32 table = {t0, t1, t2, t3};
    return vreinterpretq_u32_u8(vqtbl1q_u8(vreinterpretq_u8_u32(table), vreinterpretq_u8_u32(x)));
}

/* The table would fill every register, so entries are loaded one by one. */
INLINE vi32 vi32_lookup_pairs(vi32 x, const uint16_t *table)
{
    const uint64_t low = vgetq_lane_u64(vreinterpretq_u64_u32(x), 0), high = vgetq_lane_u64(vreinterpretq_u64_u32(x), 1);
    const uint16x8_t found = {table[low & 255],  table[low >> 16 & 255],  table[low >> 32 & 255],  table[low >> 48 & 255],
                              table[high & 255], table[high >> 16 & 255], table[high >> 32 & 255], table[high >> 48 & 255]};

    return vreinterpretq_u32_u16(found);
}

typedef int32x4_t dot;

INLINE int dot_limit(int most) { return INT32_MAX / (4 * 127 * most); }

INLINE dot dot_begin(vi32 sum, int most)
{
    (void)most;
    return vreinterpretq_s32_u32(sum);
}

/* Both operands are signed, so a code that may pass 127 is lowered by 128, and a second product
 * puts that back: code * x = (code - 128) * x + -128 * -x. */
INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    const int8x16_t lowest = vdupq_n_s8(INT8_MIN), bytes = vreinterpretq_s8_u32(codes);
    uint32_t four;

    memcpy(&four, inputs, sizeof four);
    const int8x8_t x = vcreate_s8(four);
    if (most <= INT8_MAX)
        d = signed_dot(d, bytes, x);
    else
        d = signed_dot(signed_dot(d, veorq_s8(bytes, lowest), x), lowest, vneg_s8(x));
    SETTLE(d);
    return d;
}

INLINE vi32 dot_end(vi32 sum, dot d, int most)
{
    (void)sum, (void)most;
    return vreinterpretq_u32_s32(d);
}
