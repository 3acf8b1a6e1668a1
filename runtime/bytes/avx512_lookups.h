/* The lookups of AVX-512BW, which four platforms share. portable.h says what each function means. */
#pragma once

#include "runtime/vector/avx512_float.h"

INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return _mm512_shuffle_epi8(_mm512_set4_epi32((int)t3, (int)t2, (int)t1, (int)t0), x);
}

/* One permutation looks in a quarter of the table, and bits 6 and 7 choose among the quarters. */
INLINE vi32 vi32_lookup_pairs(vi32 x, const uint16_t *table)
{
    const __mmask32 odd = _mm512_test_epi16_mask(x, _mm512_set1_epi16(64));
    const __mmask32 upper = _mm512_test_epi16_mask(x, _mm512_set1_epi16(128));
    vi32 found[4];

    UNROLL for (int i = 0; i < 4; i++)
        found[i] = _mm512_permutex2var_epi16(vi32_load(table + 64 * i), x, vi32_load(table + 64 * i + 32));
    return _mm512_mask_blend_epi16(upper, _mm512_mask_blend_epi16(odd, found[0], found[1]),
                                   _mm512_mask_blend_epi16(odd, found[2], found[3]));
}
