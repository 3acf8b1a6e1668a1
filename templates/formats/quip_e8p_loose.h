/* QuipE8P's loose layout. An entry is four pairs, of weights i and i + 4. The head has the shifts of a block's
 * 16 entries, in each half of its word. */
#pragma once

#include "templates/formats/quip_e8p.h"
#include "templates/formats/quip_pairs.h"

#ifndef NO_DECODERS
/* The codes are raised by 15, as in the usual layout. */
INLINE vi32 quip_e8p_loose_codes(format f, block_ref b, int quad)
{
    const int code = quad / 2;
    const vi32 shifts = vi32_and(vi32_shr(block_word(b, 0), code / 8 * 8), vi32_splat(0x00ff00ff));

    return vi32_add(quip_pair_codes(f, b, code, quad % 2, 14, 2), move_bits(vi32_or(shifts, vi32_shl(shifts, 8)), 1, code % 8, 1));
}
#endif

#define quip_e8p_loose_scaling quip_scaling

#ifndef NO_REPACKERS
HELPER const char *quip_e8p_loose_inspect(repack_job *job)
{
    for (int i = 0; i < 1024; i++)
        job->header->irregular |= !quip_is_pair(quip_e8p_entry(job, i / 4, i % 4) / 2, quip_e8p_entry(job, i / 4, i % 4 + 4) / 2);
    return quip_e8p_inspect(job);
}

/* The u of a regular quad. The complement of -(4u + 2) is 4u + 1. */
HELPER uint32_t quip_e8p_sizes(const repack_job *job, int row, int second)
{
    const uint32_t quad = quip_e8p_quad(job, row, second);

    return (quad ^ (quad >> 7 & 0x01010101) * 255) >> 2 & IN_EACH_BYTE(2, 0);
}

HELPER int quip_e8p_loose_repack(repack_job *job)
{
    const uint8_t *p;

    if (job->header->irregular)
        return quip_e8p_repack(job);
    for (int code = 0; code < job->f.block / 8 && (p = upstream_block(job, 1, 8, 2, 8 * code)); code++) {
        put_codes(job, code,
                  quip_pair_signs(quip_e8p_signs(job, p, 0), quip_e8p_signs(job, p, 1)) |
                      quip_pair_sizes(quip_e8p_sizes(job, p[1], 0), quip_e8p_sizes(job, p[1], 1)));
        put_word(job, 0, (quip_e8p_parity(p) ^ 1) * 0x10001 << code);
    }
    return 5;
}
#endif
