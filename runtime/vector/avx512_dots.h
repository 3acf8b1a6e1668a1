/* AVX-512 with BW, VL and VNNI, which three platforms share. Each defines TARGET first. */
#pragma once

#include "runtime/vector/avx512_float.h"

/* A VNNI instruction. With the intrinsics, GCC 12 copies each sum twice for each product. */
#if defined(__clang__) || !defined(__OPTIMIZE__)
#define ACCUMULATE(name, sum, a, b) sum = _mm512_##name##_epi32(sum, a, b)
#else
#define ACCUMULATE(name, sum, a, b) __asm__ volatile("vp" #name " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#endif

static int cpu_has_dots(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}
