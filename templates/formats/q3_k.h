/* Q3_K: weight = d * s * (code - 4), with a signed 6-bit s for each 16 codes. Repacked, it is a
 * narrower Q6_K. */
#pragma once

#include "templates/formats/q6_k.h"

#define q3_k_codes q6_k_codes
#define q3_k_scaling q6_k_scaling

#ifndef NO_REPACKERS
/* Upstream: 32 bytes of third bits, 64 of low bit pairs, 12 of s + 32, and d. */
HELPER int q3_k_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 110, 0), *s = p + 96;

    for (int run = 0; run < 8; run++)
        UNROLL for (int i = 0; i < 8; i++)
            put_codes(job, 8 * run + i, read_quad(p + 32 + run / 4 * 32 + 4 * i, run % 4 * 2, 2) | read_quad(p + 4 * i, run, 1) << 2);
    for (int g = 0; g < 16; g++)
        put_byte(job, 1, g, ((s[g % 8] >> g / 8 * 4 & 15) | (s[8 + g % 4] >> g / 4 * 2 & 3) << 4) - 32);
    put_half(job, 0, read_16(p + 108));
    return 3;
}
#endif
