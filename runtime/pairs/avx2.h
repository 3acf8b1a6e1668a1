/* Pairs of 16-bit integers in AVX2. avx512vnni.h says what this means. */
#pragma once

#include "runtime/vector/avx2.h"

INLINE vi32 vi32_dot2(vi32 sum, vi32 a, vi32 b)
{
    sum = vi32_add(sum, _mm256_madd_epi16(a, b));
    IN_ORDER(sum);
    return sum;
}
