/* Asks for data that lies beyond L2, while a kernel is busy with arithmetic.
 *
 * A request for L1 holds one of its miss buffers until the line arrives. Most cores have 10 to 24, which are too few
 * to cover the way to memory and leave none for the kernel's own loads, so they fetch into L2, from further ahead. */
#pragma once

#include "runtime/base.h"

#ifndef MANY_MISS_BUFFERS
#define MANY_MISS_BUFFERS 0
#endif

/* Skylake has few, but reads a stream a twentieth faster if it is fetched into L1 from close by. */
#ifndef FETCHES_NEAR
#define FETCHES_NEAR 0
#endif

/* Zen 4 reads a stream a third faster if nothing is requested, as long as its lines are met strictly in order. */
#ifndef FOLLOWS_STREAMS
#define FOLLOWS_STREAMS 0
#endif

/* Zen 3 reads four streams up to a quarter faster than one. */
#ifndef FETCH_STREAMS
#define FETCH_STREAMS 1
#endif

#if MANY_MISS_BUFFERS || FETCHES_NEAR
#define PREFETCH_FAR PREFETCH
#else
#define PREFETCH_FAR PREFETCH_L2
#endif

enum { FAR_BYTES = MANY_MISS_BUFFERS || FETCHES_NEAR ? 8192 : 32768 }; /* how far ahead, in a stream of weights */

HELPER void fetch_rows(const float *first, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t floats)
{
    for (ptrdiff_t r = 0; r < rows; r++)
        for (ptrdiff_t i = 0; i < floats; i += CACHE_LINE / 4)
            PREFETCH_FAR(first + r * stride + i);
}
