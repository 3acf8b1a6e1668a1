/* Byte dot products in 256 bits, for CPUs without VNNI.
 *
 * vpmaddubsw sums pairs of products in 16 bits, and saturates. Small codes leave room to add several
 * such sums before they are widened. Codes above 128 could saturate at once, so their top bit is
 * multiplied apart, and their sums are kept in 32 bits. */
#pragma once

#include "runtime/base.h"

#include <immintrin.h>

INLINE int dot_limit(int most) { return most > 128 ? 64 : 32767 / (2 * 127 * most); }

INLINE __m256i pair_sums_widen(__m256i sums) { return _mm256_madd_epi16(sums, _mm256_set1_epi16(1)); }

INLINE __m256i pair_sums_add(__m256i sums, __m256i codes, const int8_t *inputs, int most)
{
    int32_t four;

    memcpy(&four, inputs, sizeof four);
    const __m256i x = _mm256_set1_epi32(four), low = _mm256_and_si256(codes, _mm256_set1_epi8(127));
    if (most <= 128)
        return _mm256_add_epi16(sums, _mm256_maddubs_epi16(codes, x));
    sums = _mm256_add_epi32(sums, pair_sums_widen(_mm256_maddubs_epi16(low, x)));
    return _mm256_add_epi32(sums, pair_sums_widen(_mm256_maddubs_epi16(_mm256_xor_si256(codes, low), x)));
}

INLINE __m256i pair_sums_end(__m256i sums, int most) { return most > 128 ? sums : pair_sums_widen(sums); }

INLINE __m256i lookup_bytes_256(__m256i x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_setr_epi32((int)t0, (int)t1, (int)t2, (int)t3)), x);
}

/* Single loads, which with GCC on Zen 5 are twice as fast as a gather. */
INLINE __m256i lookup_pairs_256(__m256i x, const uint16_t *table)
{
    uint8_t bytes[32];
    short e[16];

    memcpy(bytes, &x, sizeof bytes);
    UNROLL for (int i = 0; i < 16; i++)
        e[i] = (short)table[bytes[2 * i]];
    return _mm256_setr_epi16(e[0], e[1], e[2], e[3], e[4], e[5], e[6], e[7], e[8], e[9], e[10], e[11], e[12], e[13], e[14], e[15]);
}
