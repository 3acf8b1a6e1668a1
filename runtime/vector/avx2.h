/* The avx2 platform: eight floats, with FMA and F16C. portable.h says what each function means. */
#pragma once

#define TARGET __attribute__((target("avx2,fma,f16c")))
#define FETCH_STREAMS 4 /* see templates/fetch.h */
#define X86_FMA

/* Cores before Zen 3 and Skylake have one multiplier for integers, beside two for floats. */
#ifndef OLDER_CORE
#define OLDER_CORE (__builtin_cpu_is("amdfam17h") || __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell"))
#endif

#include "runtime/base.h"

#include <immintrin.h>

enum { LANES = 8 };
typedef __m256 vf32;
typedef __m256i vi32;

/* Every CPU with both of these has F16C. */
static const char *check_cpu(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
               ? NULL
               : "this CPU lacks AVX2 with FMA";
}

INLINE vf32 vf32_splat(float x) { return _mm256_set1_ps(x); }
INLINE vf32 vf32_load(const void *from) { return _mm256_loadu_ps(from); }
INLINE void vf32_store(void *to, vf32 x) { _mm256_storeu_ps(to, x); }

INLINE vf32 vf32_load_first(const void *from, int count)
{
    const vi32 mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return count >= LANES ? vf32_load(from) : _mm256_maskload_ps(from, mask);
}

/* In pieces, because a masked store takes dozens of cycles on AMD. */
INLINE void vf32_store_first(void *to, vf32 x, int count)
{
    __m128 rest = _mm256_castps256_ps128(x);
    float *at = to;

    if (count >= LANES) {
        vf32_store(to, x);
        return;
    }
    if (count & 4) {
        _mm_storeu_ps(at, rest);
        rest = _mm256_extractf128_ps(x, 1);
        at += 4;
    }
    if (count & 2) {
        memcpy(at, &rest, 2 * sizeof(float));
        rest = _mm_movehl_ps(rest, rest);
        at += 2;
    }
    if (count & 1)
        _mm_store_ss(at, rest);
}

INLINE vf32 vf32_add(vf32 a, vf32 b) { return _mm256_add_ps(a, b); }
INLINE vf32 vf32_sub(vf32 a, vf32 b) { return _mm256_sub_ps(a, b); }
INLINE vf32 vf32_mul(vf32 a, vf32 b) { return _mm256_mul_ps(a, b); }
INLINE vf32 vf32_div(vf32 a, vf32 b) { return _mm256_div_ps(a, b); }
INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf32 vf32_sqrt(vf32 x) { return _mm256_sqrt_ps(x); }

INLINE vf32 vf32_if_less(vf32 a, vf32 b, vf32 yes, vf32 no)
{
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

/* Known lanes often allow a faster instruction, which GCC does not find for the intrinsic. */
INLINE vf32 vf32_permute(vf32 x, vi32 lanes)
{
#if defined(__clang__)
    return _mm256_permutevar8x32_ps(x, lanes);
#else
    typedef int32_t numbers __attribute__((vector_size(32)));
    return __builtin_shuffle(x, (numbers)lanes);
#endif
}

INLINE vf32 vf32_zip(vf32 a, vf32 b, int half)
{
    const vf32 low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    return half ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}

INLINE vi32 vi32_splat(int32_t x) { return _mm256_set1_epi32(x); }
INLINE vi32 vi32_load(const void *from) { return _mm256_loadu_si256(from); }
INLINE void vi32_store(void *to, vi32 x) { _mm256_storeu_si256(to, x); }
INLINE vi32 vi32_add(vi32 a, vi32 b) { return _mm256_add_epi32(a, b); }
INLINE vi32 vi32_sub(vi32 a, vi32 b) { return _mm256_sub_epi32(a, b); }
INLINE vi32 vi32_and(vi32 a, vi32 b) { return _mm256_and_si256(a, b); }
INLINE vi32 vi32_or(vi32 a, vi32 b) { return _mm256_or_si256(a, b); }
INLINE vi32 vi32_xor(vi32 a, vi32 b) { return _mm256_xor_si256(a, b); }
INLINE vi32 vi32_shl(vi32 x, int bits) { return bits ? _mm256_slli_epi32(x, bits) : x; }
INLINE vi32 vi32_shr(vi32 x, int bits) { return bits ? _mm256_srli_epi32(x, bits) : x; }

INLINE vi32 vi32_shr_signed(vi32 x, int bits) { return _mm256_srai_epi32(x, bits); }
INLINE vi32 vi32_max(vi32 a, vi32 b) { return _mm256_max_epi32(a, b); }

INLINE void vi32_store_bytes(void *to, vi32 x)
{
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    _mm_storel_epi64(to, _mm_packs_epi16(words, words));
}

INLINE vi32 vi32_load_bytes(const void *from) { return _mm256_cvtepi8_epi32(_mm_loadl_epi64(from)); }
INLINE vf32 vf32_load_halves(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE vi32 vi32_from_bits(vf32 x) { return _mm256_castps_si256(x); }
INLINE vi32 vi32_round(vf32 x) { return _mm256_cvtps_epi32(x); }
INLINE vf32 vf32_convert(vi32 x) { return _mm256_cvtepi32_ps(x); }
INLINE vf32 vf32_from_bits(vi32 x) { return _mm256_castsi256_ps(x); }
