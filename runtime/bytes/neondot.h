/* Byte dot products with sdot. */
#pragma once

#include "runtime/bytes/neon_bytes.h"

/* Clang before 16 declares the intrinsic only if the whole file may use it. The other form leaves the
 * compiler's own instructions at Armv8.0, so the file still runs on CPUs that fall back to neon. */
INLINE int32x4_t signed_dot(int32x4_t sums, int8x16_t codes, int8x16_t inputs)
{
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sums, codes, inputs);
#else
    __asm__(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(codes), "w"(inputs));
    return sums;
#endif
}
