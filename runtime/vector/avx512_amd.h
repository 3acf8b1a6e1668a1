/* AVX-512 with VNNI and VBMI on AMD's CPUs, which two platforms share. Other makers' would be slow. */
#pragma once

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni,avx512vbmi,prfchw")))

#include "runtime/vector/avx512_dots.h"

static int cpu_is_zen(void) { return cpu_has_dots() && __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_is("amd"); }
