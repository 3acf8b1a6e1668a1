/* Stands in for the compiler's header, so that emitted x86 code runs on any CPU through SIMDe.
 * It adds what SIMDe 0.7 lacks, following the descriptions in Intel's Intrinsics Guide. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

#include <math.h>
#include <string.h>

/* Functions keep the host's instruction set, and the CPU check passes. */
#define target(features)
#define __builtin_cpu_init() (void)0
#define __builtin_cpu_supports(feature) 1
#define __builtin_cpu_is(maker) 1

typedef uint16_t __mmask16;
typedef uint32_t __mmask32;
typedef uint64_t __mmask64;

#define _knot_mask64(mask) (~(mask))

/* SIMDe's alias has the parameters of the masked form. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

static inline void emulated_masked_copy(void *to, const void *from, unsigned mask)
{
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            memcpy((char *)to + 4 * i, (const char *)from + 4 * i, 4);
}

static inline __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const void *from)
{
    __m512 x = _mm512_setzero_ps();
    emulated_masked_copy(&x, from, mask);
    return x;
}

static inline void _mm512_mask_storeu_ps(void *to, __mmask16 mask, __m512 x)
{
    emulated_masked_copy(to, &x, mask);
}

/* SIMDe's own reads the lanes that the mask excludes. */
#undef _mm256_maskload_ps
static inline __m256 _mm256_maskload_ps(const void *from, __m256i mask)
{
    __m256 x = _mm256_setzero_ps();
    emulated_masked_copy(&x, from, (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(mask)));
    return x;
}

static inline __m512i _mm512_cvtps_epi32(__m512 x)
{
    __m256 halves[2];
    __m256i results[2];

    memcpy(halves, &x, sizeof x);
    for (int i = 0; i < 2; i++)
        results[i] = _mm256_cvtps_epi32(halves[i]);
    return _mm512_loadu_si512(results);
}

static inline __m512 _mm512_cvtepi32_ps(__m512i x)
{
    int32_t lanes[16];
    float results[16];

    memcpy(lanes, &x, sizeof x);
    for (int i = 0; i < 16; i++)
        results[i] = (float)lanes[i];
    return _mm512_loadu_ps(results);
}

static inline __m512 _mm512_cvtph_ps(__m256i x)
{
    const __m256 halves[] = {_mm256_cvtph_ps(_mm256_castsi256_si128(x)),
                             _mm256_cvtph_ps(_mm256_extracti128_si256(x, 1))};
    return _mm512_loadu_ps((const float *)halves);
}

static inline __m512i _mm512_srai_epi32(__m512i x, unsigned bits)
{
    __m256i halves[2];

    memcpy(halves, &x, sizeof x);
    for (int i = 0; i < 2; i++)
        halves[i] = _mm256_srai_epi32(halves[i], (int)bits);
    return _mm512_loadu_si512(halves);
}

static inline __m512i _mm512_cvtepi8_epi32(__m128i x)
{
    const __m256i halves[] = {_mm256_cvtepi8_epi32(x), _mm256_cvtepi8_epi32(_mm_srli_si128(x, 8))};
    return _mm512_loadu_si512(halves);
}

static inline __m128i _mm512_cvtepi32_epi8(__m512i x)
{
    uint8_t bytes[64];

    memcpy(bytes, &x, sizeof x);
    for (int i = 0; i < 16; i++)
        bytes[i] = bytes[4 * i];
    return _mm_loadu_si128((const void *)bytes);
}
