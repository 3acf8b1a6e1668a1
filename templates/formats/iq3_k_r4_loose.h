/* IQ3_K_R4's loose layout: a word for d, 16 bytes of a, and a nibble for each code with its flag on top. */
#pragma once

#include "templates/formats/iq3_k_r4.h"

#ifndef NO_DECODERS
INLINE vi32 iq3_k_r4_loose_codes(format f, block_ref b, int quad) { return iq3_k_r4_levels(plain_codes(f, b, quad)); }

INLINE scaling iq3_k_r4_loose_scaling(format f, block_ref b, int group)
{
    (void)f;
    return factored_scale(block_half(b, 0), block_byte(b, 1, group));
}
#endif

#ifndef NO_REPACKERS
HELPER void iq3_k_r4_loose_repack(repack_job *job)
{
    for (int g = 0; g < 16; g++) {
        const iq3_group group = iq3_k_r4_read(job, g);

        for (int quad = 0; quad < 4; quad++)
            put_codes(job, 4, 4 * g + quad, group.codes[quad] | (uint32_t)group.flag * 0x08080808);
        put_byte(job, 1, g, group.factor);
        put_half(job, 0, group.unit);
    }
}
#endif
