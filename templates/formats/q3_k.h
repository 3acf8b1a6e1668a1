/* Q3_K: weight = d * s * (code - 4), with a signed 6-bit s for each 16 codes. Repacked, it is a
 * narrower Q6_K. */
#pragma once

#include "templates/formats/q6_k.h"

#define q3_k_codes q6_k_codes
#define q3_k_scaling q6_k_scaling

#ifndef NO_REPACKERS
/* Upstream: 32 bytes of third bits, 64 of low bit pairs, 12 of s + 32, and d. */
HELPER void q3_k_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 110, 0), *s = p + 96;

    for (int quad = 0; quad < 64; quad++) {
        const int i = quad % 8 * 4;
        put_codes(job, 3, quad, read_quad(p + 32 + quad / 32 * 32 + i, quad / 8 % 4 * 2, 2) | read_quad(p + i, quad / 8, 1) << 2);
    }
    for (int g = 0; g < 16; g++)
        put_byte(job, 1, g, ((s[g % 8] >> g / 8 * 4 & 15) | (s[8 + g % 4] >> g / 4 * 2 & 3) << 4) - 32);
    put_half(job, 0, read_16(p + 108));
}
#endif
