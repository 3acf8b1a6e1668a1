/* The avx512zen platform: Zen 4 and later. Other makers' CPUs have its instructions, but would be slow. */
#pragma once

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni,avx512vbmi,prfchw")))

#include "runtime/vector/avx512_dots.h"

static const char *check_cpu(void)
{
    const int fits = cpu_has_dots() && __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_is("amd");
    return fits ? NULL : "this CPU lacks AVX-512 with VNNI and VBMI, or is not AMD's";
}
