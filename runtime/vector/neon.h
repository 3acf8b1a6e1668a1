/* The neon platform: what every AArch64 CPU has. */
#pragma once

#include "runtime/vector/neon_float.h"

static const char *check_cpu(void) { return NULL; }
