/* The neondot platform: AArch64 with the dot products of Armv8.2. */
#pragma once

#include "runtime/vector/neon_float.h"

#if defined(__ARM_FEATURE_DOTPROD) || defined(__APPLE__) && defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)
HELPER int has_dot_products(void) { return 1; }
#elif defined(__linux__)
#include <sys/auxv.h>
HELPER int has_dot_products(void) { return getauxval(AT_HWCAP) >> 20 & 1; /* HWCAP_ASIMDDP */ }
#else
HELPER int has_dot_products(void) { return 0; }
#endif

static const char *check_cpu(void) { return has_dot_products() ? NULL : "this CPU lacks the sdot instruction"; }
