/* Sixteen lanes in AVX-512F, which five platforms share. portable.h says what each function means. */
#pragma once

#include "runtime/base.h"

#include <immintrin.h>

#define X86_FMA

enum { LANES = 16 };
typedef __m512 vf32;
typedef __m512i vi32;

INLINE __mmask16 first_lanes(int count) { return (__mmask16)((1u << count) - 1); }

INLINE vf32 vf32_splat(float x) { return _mm512_set1_ps(x); }
INLINE vf32 vf32_load(const void *from) { return _mm512_loadu_ps(from); }
INLINE void vf32_store(void *to, vf32 x) { _mm512_storeu_ps(to, x); }

INLINE vf32 vf32_load_first(const void *from, int count)
{
    return count >= LANES ? vf32_load(from) : _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void vf32_store_first(void *to, vf32 x, int count)
{
    if (count >= LANES)
        vf32_store(to, x);
    else
        _mm512_mask_storeu_ps(to, first_lanes(count), x);
}

INLINE vf32 vf32_add(vf32 a, vf32 b) { return _mm512_add_ps(a, b); }
INLINE vf32 vf32_sub(vf32 a, vf32 b) { return _mm512_sub_ps(a, b); }
INLINE vf32 vf32_mul(vf32 a, vf32 b) { return _mm512_mul_ps(a, b); }
INLINE vf32 vf32_div(vf32 a, vf32 b) { return _mm512_div_ps(a, b); }
INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf32 vf32_sqrt(vf32 x) { return _mm512_sqrt_ps(x); }

INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 yes, vf32 no)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}

INLINE vf32 vf32_permute(vf32 x, vi32 lanes) { return _mm512_permutexvar_ps(lanes, x); }

INLINE vf32 vf32_zip(vf32 a, vf32 b, int half)
{
    const vi32 low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8 * half)), b);
}

INLINE vi32 vi32_splat(int32_t x) { return _mm512_set1_epi32(x); }
INLINE vi32 vi32_load(const void *from) { return _mm512_loadu_si512(from); }
INLINE void vi32_store(void *to, vi32 x) { _mm512_storeu_si512(to, x); }
INLINE vi32 vi32_add(vi32 a, vi32 b) { return _mm512_add_epi32(a, b); }
INLINE vi32 vi32_sub(vi32 a, vi32 b) { return _mm512_sub_epi32(a, b); }
INLINE vi32 vi32_and(vi32 a, vi32 b) { return _mm512_and_si512(a, b); }
INLINE vi32 vi32_or(vi32 a, vi32 b) { return _mm512_or_si512(a, b); }
INLINE vi32 vi32_xor(vi32 a, vi32 b) { return _mm512_xor_si512(a, b); }
INLINE vi32 vi32_shl(vi32 x, int bits) { return bits ? _mm512_slli_epi32(x, (unsigned)bits) : x; }
INLINE vi32 vi32_shr(vi32 x, int bits) { return bits ? _mm512_srli_epi32(x, (unsigned)bits) : x; }

INLINE vi32 vi32_shr_signed(vi32 x, int bits) { return _mm512_srai_epi32(x, (unsigned)bits); }
INLINE vi32 vi32_max(vi32 a, vi32 b) { return _mm512_max_epi32(a, b); }
INLINE void vi32_store_bytes(void *to, vi32 x) { _mm_storeu_si128(to, _mm512_cvtepi32_epi8(x)); }

INLINE vi32 vi32_load_bytes(const void *from) { return _mm512_cvtepi8_epi32(_mm_loadu_si128(from)); }
INLINE vf32 vf32_load_halves(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE vi32 vi32_from_bits(vf32 x) { return _mm512_castps_si512(x); }
INLINE vi32 vi32_round(vf32 x) { return _mm512_cvtps_epi32(x); }
INLINE vf32 vf32_convert(vi32 x) { return _mm512_cvtepi32_ps(x); }
INLINE vf32 vf32_from_bits(vi32 x) { return _mm512_castsi512_ps(x); }
