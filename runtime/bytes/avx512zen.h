/* Bytes on avx512zen: those of avx512vnni, the permutations of VBMI, and products of bfloat16. */
#pragma once

#include "runtime/bytes/avx512vnni.h"

#define PERMUTES_BYTES
#define BFLOAT16_DOTS

/* Takes each lane as two bfloat16, and adds both products to its sum. Every Zen with AVX-512 has the instruction. */
INLINE vf32 vf32_dot_bfloat16(vf32 sum, vi32 a, vi32 b)
{
#if defined(__OPTIMIZE__)
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    const vi32 high = vi32_splat(-65536);

    sum = vf32_fma(vf32_from_bits(vi32_and(a, high)), vf32_from_bits(vi32_and(b, high)), sum);
    return vf32_fma(vf32_from_bits(vi32_shl(a, 16)), vf32_from_bits(vi32_shl(b, 16)), sum);
#endif
}

/* Replaces each byte with the one that its octal digit 0 or 1 picks from the eight of t0 and t1. */
INLINE vi32 vi32_lookup_octal(vi32 x, int digit, uint32_t t0, uint32_t t1)
{
    const uint64_t eight = (uint64_t)t1 << 32 | t0;
    int64_t t[8];

    UNROLL for (int i = 0; i < 8; i++)
        t[i] = (int64_t)(digit == 0 ? eight : (eight >> 8 * i & 255) * 0x0101010101010101u);
    return _mm512_permutexvar_epi8(x, _mm512_set_epi64(t[7], t[6], t[5], t[4], t[3], t[2], t[1], t[0]));
}

/* Replaces each byte with the one that it picks from a table of 256. Each half of the table serves the
 * bytes that the other leaves alone. */
INLINE vi32 vi32_lookup_256(vi32 x, const uint8_t *table)
{
    const __mmask64 upper = _mm512_movepi8_mask(x);

    x = _mm512_mask2_permutex2var_epi8(vi32_load(table), x, _knot_mask64(upper), vi32_load(table + 64));
    return _mm512_mask2_permutex2var_epi8(vi32_load(table + 128), x, upper, vi32_load(table + 192));
}

/* In each lane, the low nibbles of byte `index` of a and of b, then their high ones, in the low bits of a
 * byte each. A lane's two even bytes share the first instruction, as do its odd ones. */
INLINE vi32 vi32_spread_nibbles(vi32 a, vi32 b, int index)
{
    const vi32 lanes = _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
    const vi32 picks = vi32_add(_mm512_mullo_epi32(lanes, vi32_splat(0x01010101)), vi32_splat(0x42024000 + index % 2 * 0x01010101));
    const vi32 starts = _mm512_set1_epi64(0x2c2428200c040800 + index / 2 * 0x1010101010101010);

    return _mm512_multishift_epi64_epi8(starts, _mm512_permutex2var_epi8(a, picks, b));
}
