/* Bytes in AVX-512 with BW. portable.h and pair_sums.h say what each function means. */
#pragma once

#include "runtime/vector/avx512bw.h"

#include "runtime/bytes/avx512_lookups.h"
#include "runtime/bytes/pair_sums.h"

INLINE vi32 vi32_merge_halves(vi32 low, vi32 high) { return _mm512_mask_blend_epi16(0xaaaaaaaa, low, high); }
INLINE vi32 vi32_repeat_half(vi32 x) { return _mm512_shuffle_epi8(x, _mm512_set4_epi32(0x0d0c0d0c, 0x09080908, 0x05040504, 0x01000100)); }
INLINE vi32 vi32_mul_halves(vi32 a, vi32 b) { return _mm512_mullo_epi16(a, b); }
INLINE vi32 vi32_if_negative(vi32 x, vi32 yes, vi32 no) { return _mm512_mask_blend_epi32(_mm512_cmpgt_epi32_mask(vi32_splat(0), x), no, yes); }

INLINE vi32 vi32_pack_pairs(vi32 x)
{
    return _mm512_permutexvar_epi16(_mm512_set4_epi32(0x1c0018, 0x140010, 0x0c0008, 0x040000), x);
}

/* Sums settle in the type of their lanes. In any other, GCC copies each to another register. */
typedef uint16_t dot __attribute__((vector_size(64)));

INLINE dot dot_from(vi32 halves) { return (dot)halves; }
INLINE vi32 dot_end_times(vi32 sum, dot d, vi32 halves) { return vi32_add(sum, _mm512_madd_epi16((vi32)d, halves)); }

INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    int32_t four;

    (void)most;
    memcpy(&four, inputs, sizeof four);
    d += (dot)_mm512_maddubs_epi16(codes, vi32_splat(four));
    SETTLE_SUMS(d);
    return d;
}
