/* The avx512zen platform: Zen 4 and later. */
#pragma once

#include "runtime/vector/avx512_amd.h"

static const char *check_cpu(void) { return cpu_is_zen() ? NULL : "this CPU lacks AVX-512 with VNNI and VBMI, or is not AMD's"; }

/* Adds one float to every lane. On Zen 4, a broadcast to a register takes an adder's or a multiplier's turn, but one
 * within the addition takes none. Compilers choose the first wherever the float is used twice. */
INLINE vf32 vf32_add_each(vf32 x, const float *term)
{
#if defined(__OPTIMIZE__) && !defined(SANITIZED)
    __asm__("vaddps %2%{1to16%}, %1, %0" : "=v"(x) : "v"(x), "m"(*term));
    return x;
#else
    return vf32_add(x, vf32_splat(*term));
#endif
}
