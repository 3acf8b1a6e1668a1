/* Byte dot products with sdot. */
#pragma once

#include "runtime/bytes/neon_bytes.h"

/* Unless the whole file may use sdot, only the assembler is told of it, so that the compiler's own
 * instructions still run where neon takes over. Older assemblers cannot add just dotprod to
 * Armv8.0, and naming less than this would forbid what the user's own flags allow. */
INLINE int32x4_t signed_dot(int32x4_t sums, int8x16_t codes, int8x8_t inputs)
{
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_lane_s32(sums, codes, inputs, 0);
#else
    __asm__(".arch armv8.4-a+crypto+sve+dotprod\n\tsdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(codes), "w"(inputs));
    return sums;
#endif
}
