/* Byte dot products in 256 bits, for CPUs without VNNI.
 *
 * vpmaddubsw sums pairs of products in 16 bits, and saturates. Small codes leave room to add several
 * such sums before they are widened. Codes above 128 could saturate at once, so they need pairs of inputs
 * whose signs differ: see flip_inputs() in templates/quant_pair_sums.h. */
#pragma once

#include "runtime/base.h"

#include <immintrin.h>

/* Such a platform also has these, which take each lane of `halves` as two numbers of 16 bits:
 *
 *     dot d = dot_from(halves);                starts a lane's two sums
 *     sum = dot_end_times(sum, d, halves);     multiplies them as it widens them */
#define PAIR_SUMS

INLINE int dot_limit(int most) { return most > 128 ? 1 : 32767 / (2 * 127 * most); }

/* After SETTLE, Clang would load the same inputs again for the next sum. */
#if defined(__clang__) && defined(__OPTIMIZE__) && defined(__x86_64__)
#define SETTLE_SUMS(x) __asm__("" : "+v"(x))
#else
#define SETTLE_SUMS SETTLE
#endif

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

INLINE __m256i lookup_bytes_256(__m256i x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_setr_epi32((int)t0, (int)t1, (int)t2, (int)t3)), x);
}

/* vi32_lookup_from(indices, table) takes the place of vi32_lookup_pairs(). Lane i has the entry that indices[4 * i] picks,
 * and in its high half that entry shifted right by 4. It reads two bytes past an entry. Single loads are faster than a
 * gather on Zen, and twice as fast if the indices come from memory as if from a register. */
#define LOOKS_UP_FROM_MEMORY

INLINE __m256i lookup_from_256(const uint8_t *indices, const void *table)
{
    int32_t e[8];

    UNROLL for (int i = 0; i < 8; i++)
        memcpy(&e[i], (const uint16_t *)table + indices[4 * i], sizeof *e);

    const __m256i entries = _mm256_setr_epi32(e[0], e[1], e[2], e[3], e[4], e[5], e[6], e[7]);
    return _mm256_blend_epi16(entries, _mm256_slli_epi32(entries, 12), 0xaa);
}
