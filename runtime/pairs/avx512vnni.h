/* The part of the vector layer that takes each lane as two signed 16-bit integers. Only platforms
 * where that is faster than float arithmetic have it. */
#pragma once

#include "runtime/vector/avx512_dots.h"

/* Adds both products of each lane to its sum. */
INLINE vi32 vi32_dot2(vi32 sum, vi32 a, vi32 b)
{
    ACCUMULATE(dpwssd, sum, a, b);
    return sum;
}
