/* Byte dot products for CPUs without sdot, such as those of Raspberry Pi 3 and 4. */
#pragma once

#include "runtime/bytes/neon_bytes.h"

/* No input is -128, so a pair of products fits in 16 bits. */
INLINE int32x4_t signed_dot(int32x4_t sums, int8x16_t codes, int8x8_t inputs)
{
    const int8x16_t x = vreinterpretq_s8_s32(vdupq_lane_s32(vreinterpret_s32_s8(inputs), 0));
    const int16x8_t low = vmull_s8(vget_low_s8(codes), vget_low_s8(x)), high = vmull_high_s8(codes, x);

    return vpadalq_s16(sums, vpaddq_s16(low, high));
}
