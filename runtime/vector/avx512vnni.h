/* The avx512vnni platform: Cascade Lake, Zen 4 and later. */
#pragma once

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni,prfchw")))

#include "runtime/vector/avx512_dots.h"

static const char *check_cpu(void) { return cpu_has_dots() ? NULL : "this CPU lacks AVX-512 with BW, VL and VNNI"; }
