/* The avx512 platform: AVX-512F and nothing newer. */
#pragma once

#define TARGET __attribute__((target("avx512f")))

#include "runtime/vector/avx512_float.h"

static const char *check_cpu(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512f") ? NULL : "this CPU lacks AVX-512F";
}
