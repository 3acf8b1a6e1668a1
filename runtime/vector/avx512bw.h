/* The avx512bw platform: Skylake servers and later. */
#pragma once

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,prfchw")))
#define FETCHES_NEAR 1 /* see templates/fetch.h */

#include "runtime/vector/avx512_float.h"

static const char *check_cpu(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? NULL : "this CPU lacks AVX-512 with BW and VL";
}
