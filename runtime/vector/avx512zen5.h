/* The avx512zen5 platform: Zen 5 and later. Zen 4 has its instructions, but would be slow. */
#pragma once

#include "runtime/vector/avx512_amd.h"

#include <cpuid.h>

#define MANY_MISS_BUFFERS 1 /* see templates/fetch.h */

static const char *check_cpu(void)
{
    unsigned signature = 0, b, c, d;

    __get_cpuid(1, &signature, &b, &c, &d);
    return cpu_is_zen() && 15 + (signature >> 20 & 255) >= 26 ? NULL : "this CPU lacks AVX-512, or is not a Zen 5 or later";
}

INLINE vf32 vf32_cross(vf32 sum, const float *x, vf32 w0, vf32 w1)
{
    return vf32_fma(vf32_add(vf32_splat(x[0]), w1), vf32_add(vf32_splat(x[1]), w0), sum);
}
