/* Bytes in AVX-512 with BW and VNNI. portable.h says what each function means. */
#pragma once

#include "runtime/vector/avx512_dots.h"

#include "runtime/bytes/avx512_lookups.h"

typedef vi32 dot;

INLINE int dot_limit(int most) { return INT32_MAX / (4 * 127 * most); }

INLINE dot dot_begin(vi32 sum, int most)
{
    (void)most;
    return sum;
}

INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    int32_t four;

    (void)most;
    memcpy(&four, inputs, sizeof four);
    ACCUMULATE(dpbusd, d, codes, vi32_splat(four));
    return d;
}

INLINE vi32 dot_end(vi32 sum, dot d, int most)
{
    (void)sum, (void)most;
    return d;
}
