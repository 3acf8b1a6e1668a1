/* The avx512vnni platform: Cascade Lake, Zen 4 and later. */
#pragma once

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))

#include "runtime/vector/avx512_float.h"

static const char *check_cpu(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                   __builtin_cpu_supports("avx512vnni")
               ? NULL
               : "this CPU lacks AVX-512 with BW, VL and VNNI";
}
