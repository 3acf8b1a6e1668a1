/* The byte instructions of AVX2, for a whole vector or half of one. */
#pragma once

#include "runtime/base.h"

#include <immintrin.h>

/* Sums settle in the type of their lanes. In any other, GCC copies each to another register. */
typedef uint16_t narrow_sums __attribute__((vector_size(32)));

INLINE narrow_sums pair_sums_add(narrow_sums sums, __m256i codes, const int8_t *inputs)
{
    int32_t four;

    memcpy(&four, inputs, sizeof four);
    sums += (narrow_sums)_mm256_maddubs_epi16(codes, _mm256_set1_epi32(four));
    SETTLE_SUMS(sums);
    return sums;
}

INLINE __m256i pair_sums_widen(narrow_sums sums, __m256i factors) { return _mm256_madd_epi16((__m256i)sums, factors); }

/* In the first eight bytes. */
INLINE __m128i pack_pairs_256(__m256i x)
{
    const __m256i firsts = _mm256_shuffle_epi8(x, _mm256_set1_epi32(0x09080100));
    return _mm_unpacklo_epi32(_mm256_castsi256_si128(firsts), _mm256_extracti128_si256(firsts, 1));
}

INLINE __m256i lookup_bytes_256(__m256i x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_setr_epi32((int)t0, (int)t1, (int)t2, (int)t3)), x);
}

/* Each gather reads two bytes past its entries. */
INLINE __m256i lookup_pairs_256(__m256i x, const uint16_t *table)
{
    const __m256i byte = _mm256_set1_epi32(255), low = _mm256_and_si256(x, byte), high = _mm256_and_si256(_mm256_srli_epi32(x, 16), byte);

    return _mm256_blend_epi16(_mm256_i32gather_epi32((const int *)table, low, 2),
                              _mm256_slli_epi32(_mm256_i32gather_epi32((const int *)table, high, 2), 16), 0xaa);
}
