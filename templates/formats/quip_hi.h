/* QuipHI: weight = (nibble - 7.5) * Scale. A code is twice the nibble, so that its zero is whole. */
#pragma once

#include "templates/formats/quip.h"

#ifndef NO_DECODERS
INLINE vi32 quip_hi_codes(format f, block_ref b, int quad) { return move_bits(plain_word(f, b, 4, quad), 4, FIELD_PLACE(4, quad), 1); }
#endif

#define quip_hi_scaling quip_scaling

#ifndef NO_REPACKERS
HELPER const char *quip_hi_inspect(repack_job *job)
{
    quip_read_scale(job, 1);
    job->header->tables[0].scale = 0.5f;
    return NULL;
}

/* Upstream, a word has weights 0 2 4 6 1 3 5 7. */
HELPER int quip_hi_repack(repack_job *job)
{
    const uint8_t *p;

    for (int quad = 0; quad < job->f.block / 4 && (p = upstream_block(job, 0, 8, 4, 4 * quad)); quad++) {
        const uint32_t pairs = p[quad % 2] | (uint32_t)p[2 + quad % 2] << 8;
        put_codes(job, quad, (pairs & 0x0f0f) | (pairs & 0xf0f0) << 12);
    }
    return 4;
}
#endif
