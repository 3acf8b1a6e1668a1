/* IQ4_XS: the levels of IQ4_NL, times d and a signed 6-bit s for each 32 codes.
 * A block has a word for d, 8 bytes of s, and 256 codes. */
#pragma once

#include "templates/formats/iq4_nl.h"
#include "templates/formats/q6_k.h"

#define iq4_xs_codes iq4_nl_codes
#define iq4_xs_scaling q6_k_scaling

#ifndef NO_REPACKERS
/* Upstream: d, the high bit pairs and then the low nibbles of s + 32, and codes as in Q4_0. */
HELPER int iq4_xs_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 136, 0);

    for (int g = 0; g < 8; g++) {
        UNROLL for (int quad = 0; quad < 8; quad++)
            put_codes(job, 8 * g + quad, read_quad(p + 8 + 16 * g + quad % 4 * 4, quad / 4 * 4, 4));
        put_byte(job, 1, g, (int)((read_32(p + 4) >> 4 * g & 15) | (read_16(p + 2) >> 2 * g & 3) << 4) - 32);
    }
    put_half(job, 0, read_16(p));
    return 4;
}
#endif
