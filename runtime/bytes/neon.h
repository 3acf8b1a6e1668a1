/* Byte dot products for CPUs without sdot, such as those of Raspberry Pi 3 and 4. */
#pragma once

#include "runtime/bytes/neon_bytes.h"

/* No input is -128, so a pair of products fits in 16 bits. */
INLINE int32x4_t signed_dot(int32x4_t sums, int8x16_t codes, int8x16_t inputs)
{
    const int16x8_t low = vmull_s8(vget_low_s8(codes), vget_low_s8(inputs)), high = vmull_high_s8(codes, inputs);
    return vpadalq_s16(sums, vpaddq_s16(low, high));
}
