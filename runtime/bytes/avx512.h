/* AVX-512F has no byte instructions, so each half of a vector goes through those of AVX2.
 * portable.h says what each function means. */
#pragma once

#include "runtime/vector/avx512.h"

#include "runtime/bytes/avx2_parts.h"
#include "runtime/bytes/pair_sums.h"

INLINE __m256i low_half(vi32 x) { return _mm512_castsi512_si256(x); }
INLINE __m256i high_half(vi32 x) { return _mm512_extracti64x4_epi64(x, 1); }
INLINE vi32 join_halves(__m256i low, __m256i high) { return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1); }

INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return join_halves(lookup_bytes_256(low_half(x), t0, t1, t2, t3), lookup_bytes_256(high_half(x), t0, t1, t2, t3));
}

INLINE vi32 vi32_lookup_pairs(vi32 x, const uint16_t *table)
{
    return join_halves(lookup_pairs_256(low_half(x), table), lookup_pairs_256(high_half(x), table));
}

INLINE vi32 vi32_merge_halves(vi32 low, vi32 high) { return vi32_xor(high, vi32_and(vi32_xor(high, low), vi32_splat(0xffff))); }
INLINE vi32 vi32_repeat_half(vi32 x) { return vi32_merge_halves(x, vi32_shl(x, 16)); }
INLINE vi32 vi32_if_negative(vi32 x, vi32 yes, vi32 no) { return _mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(vi32_splat(0), x), no, yes); }

INLINE vi32 vi32_pack_pairs(vi32 x)
{
    return _mm512_castsi128_si512(_mm_unpacklo_epi64(pack_pairs_256(low_half(x)), pack_pairs_256(high_half(x))));
}

INLINE vi32 vi32_mul_halves(vi32 a, vi32 b)
{
    return join_halves(_mm256_mullo_epi16(low_half(a), low_half(b)), _mm256_mullo_epi16(high_half(a), high_half(b)));
}

typedef struct {
    narrow_sums low, high;
} dot;

INLINE dot dot_from(vi32 halves) { return (dot){(narrow_sums)low_half(halves), (narrow_sums)high_half(halves)}; }

INLINE vi32 dot_end_times(vi32 sum, dot d, vi32 halves)
{
    return vi32_add(sum, join_halves(pair_sums_widen(d.low, low_half(halves)), pair_sums_widen(d.high, high_half(halves))));
}

INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    (void)most;
    d.low = pair_sums_add(d.low, low_half(codes), inputs);
    d.high = pair_sums_add(d.high, high_half(codes), inputs);
    return d;
}
