/* The avx512zen platform: Zen 4 and later. */
#pragma once

#include "runtime/vector/avx512_amd.h"

#define FOLLOWS_STREAMS 1 /* see templates/fetch.h */

static const char *check_cpu(void) { return cpu_is_zen() ? NULL : "this CPU lacks AVX-512 with VNNI and VBMI, or is not AMD's"; }

/* sum + (x[0] + w1) (x[1] + w0). On Zen 4, a broadcast to a register takes an adder's or a multiplier's turn, but
 * one within an addition takes none. Compilers choose the first, and Clang also moves the sum from register to register. */
INLINE vf32 vf32_cross(vf32 sum, const float *x, vf32 w0, vf32 w1)
{
    vf32 a, b;

#if defined(__OPTIMIZE__) && !defined(SANITIZED)
    __asm__("vaddps %3%{1to16%}, %6, %1\n\tvaddps %4%{1to16%}, %5, %2\n\tvfmadd231ps %1, %2, %0"
            : "+v"(sum), "=&v"(a), "=&v"(b) : "m"(x[0]), "m"(x[1]), "v"(w0), "v"(w1));
    return sum;
#else
    a = vf32_add(vf32_splat(x[0]), w1);
    b = vf32_add(vf32_splat(x[1]), w0);
    return vf32_fma(a, b, sum);
#endif
}
