/* IQ4_XS: the levels of IQ4_NL, times d and a signed 6-bit s for each 32 codes.
 * A block has 256 codes, then 8 bytes of s, and d. */
#pragma once

#include "templates/formats/iq4_nl.h"

#define iq4_xs_codes iq4_nl_codes

#ifndef NO_DECODERS
INLINE scaling iq4_xs_scaling(format f, block_ref b, int group)
{
    return scale_only(vf32_mul(block_half(b, 68), block_signed_byte(b, 8 * f.bits, group)));
}
#endif

#ifndef NO_REPACKERS
/* Upstream: d, the high bit pairs and then the low nibbles of s + 32, and codes as in Q4_0. */
HELPER void iq4_xs_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 136, 0);

    for (int g = 0; g < 8; g++) {
        for (int quad = 0; quad < 8; quad++)
            put_codes(job, 4, 8 * g + quad, read_quad(p + 8 + 16 * g + quad % 4 * 4, quad / 4 * 4, 4));
        put_byte(job, 32, g, (int)((read_32(p + 4) >> 4 * g & 15) | (read_16(p + 2) >> 2 * g & 3) << 4) - 32);
    }
    put_half(job, 68, read_16(p));
}
#endif
