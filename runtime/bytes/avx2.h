/* Bytes in AVX2. portable.h says what each function means. */
#pragma once

#include "runtime/vector/avx2.h"

#include "runtime/bytes/avx2_parts.h"
#include "runtime/bytes/pair_sums.h"

INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    return lookup_bytes_256(x, t0, t1, t2, t3);
}

INLINE vi32 vi32_lookup_pairs(vi32 x, const uint16_t *table) { return lookup_pairs_256(x, table); }
INLINE vi32 vi32_merge_halves(vi32 low, vi32 high) { return _mm256_blend_epi16(low, high, 0xaa); }
INLINE vi32 vi32_mul_halves(vi32 a, vi32 b) { return _mm256_mullo_epi16(a, b); }
INLINE vi32 vi32_pack_pairs(vi32 x) { return _mm256_castsi128_si256(pack_pairs_256(x)); }

INLINE vi32 vi32_repeat_half(vi32 x)
{
    return _mm256_shuffle_epi8(x, _mm256_broadcastsi128_si256(_mm_setr_epi32(0x01000100, 0x05040504, 0x09080908, 0x0d0c0d0c)));
}

INLINE vi32 vi32_if_negative(vi32 x, vi32 yes, vi32 no)
{
    return vi32_from_bits(_mm256_blendv_ps(vf32_from_bits(no), vf32_from_bits(yes), vf32_from_bits(x)));
}

typedef narrow_sums dot;

INLINE dot dot_from(vi32 halves) { return (dot)halves; }
INLINE vi32 dot_end_times(vi32 sum, dot d, vi32 halves) { return vi32_add(sum, pair_sums_widen(d, halves)); }

INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    (void)most;
    return pair_sums_add(d, codes, inputs);
}
