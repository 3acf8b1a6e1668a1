/* The time, for waiting and for profiles. */
#pragma once

#include "runtime/base.h"

#include <time.h>

HELPER int64_t nanoseconds_now(void)
{
#if defined(INGOT_NO_THREADS) && !defined(__unix__) && !defined(__APPLE__) && !defined(__wasi__)
    return (int64_t)((double)clock() * (1e9 / CLOCKS_PER_SEC));
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
#endif
}
