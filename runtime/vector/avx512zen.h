/* The avx512zen platform: Zen 4 and later. Other makers' CPUs have its instructions, but would be slow. */
#pragma once

#include "runtime/vector/avx512_dots.h"

static const char *check_cpu(void)
{
    return cpu_has_dots() && __builtin_cpu_is("amd") ? NULL : "this CPU lacks AVX-512 with VNNI, or is not AMD's";
}
