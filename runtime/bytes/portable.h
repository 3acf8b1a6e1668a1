/* The part of the vector layer that takes each lane as four bytes, the lowest first. Only quantized
 * layers need it. This file defines what it means. */
#pragma once

#include "runtime/vector/portable.h"

/* Replaces each byte, which is below 16, with that byte of the table of four words. */
INLINE vi32 vi32_lookup_bytes(vi32 x, uint32_t t0, uint32_t t1, uint32_t t2, uint32_t t3)
{
    const uint32_t table[] = {t0, t1, t2, t3};

    EACH_LANE {
        uint32_t found = 0;
        UNROLL for (int shift = 0; shift < 32; shift += 8)
            found |= (table[LANE(x) >> (shift + 2) & 3] >> 8 * (LANE(x) >> shift & 3) & 255) << shift;
        LANE(x) = found;
    }
    return x;
}

/* Replaces each half of a lane with the entry that its low byte picks. The table has 256 entries. */
INLINE vi32 vi32_lookup_pairs(vi32 x, const uint16_t *table)
{
    EACH_LANE LANE(x) = table[LANE(x) & 255] | (uint32_t)table[LANE(x) >> 16 & 255] << 16;
    return x;
}

/* Dot products of unsigned bytes, none above `most`, with signed bytes from -127 to 127:
 *
 *     dot d = dot_begin(sum, most);
 *     d = dot_add(d, codes, four_inputs, most);    up to dot_limit(most) times
 *     sum = dot_end(sum, d, most);
 *
 * A `dot` may be narrower than the sum, which is why there is a limit. Here it is made of floats,
 * which hold these sums exactly, and which every CPU can multiply a vector at a time. */
typedef vf32 dot;

INLINE int dot_limit(int most) { return (1 << 24) / (4 * 127 * most); }

INLINE dot dot_begin(vi32 sum, int most)
{
    (void)sum, (void)most;
    return vf32_splat(0);
}

INLINE dot dot_add(dot d, vi32 codes, const int8_t *inputs, int most)
{
    (void)most;
    UNROLL for (int i = 0; i < 4; i++)
        d = vf32_fma(vf32_convert(vi32_and(vi32_shr(codes, 8 * i), vi32_splat(255))), vf32_splat(inputs[i]), d);
    return d;
}

INLINE vi32 dot_end(vi32 sum, dot d, int most)
{
    (void)most;
    EACH_LANE LANE(sum) += (uint32_t)(int32_t)LANE(d);
    return sum;
}
