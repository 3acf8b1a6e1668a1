/* QuipD4's loose layout. An entry is two pairs, of weights 0 and 2 and of 1 and 3, so half a lane holds one. */
#pragma once

#include "templates/formats/quip_d4.h"
#include "templates/formats/quip_pairs.h"

#ifndef NO_DECODERS
INLINE vi32 quip_d4_loose_codes(format f, block_ref b, int quad)
{
    const vi32 low = quip_pair_codes(f, b, quad / 2, 0, 8, 1), high = quip_pair_codes(f, b, quad / 2, 1, 8, 1);

    return quad % 2 ? vi32_merge_halves(vi32_shr(low, 16), high) : vi32_merge_halves(low, vi32_shl(high, 16));
}
#endif

#define quip_d4_loose_scaling quip_scaling

#ifndef NO_REPACKERS
/* Unless the layer is irregular, its table gets each entry's pairs. */
HELPER const char *quip_d4_loose_inspect(repack_job *job)
{
    const char *cause = quip_d4_inspect(job);
    quant_header *h = job->header;
    code_table spelled = {{0}, h->tables[0].scale, {0}};

    h->irregular = cause || h->passes > 1;
    for (int i = 0; i < 512 && !h->irregular; i++) {
        const int index = i / 2 * 4 + i % 2;
        const int first = (int)(quip_d4_weight(job, index) / spelled.scale), second = (int)(quip_d4_weight(job, index + 2) / spelled.scale);

        h->irregular = !quip_is_pair(first, second);
        spelled.entries[i / 2] |=
            (uint16_t)((quip_pair_sizes((uint32_t)abs(first) / 2, (uint32_t)abs(second) / 2) | quip_pair_signs(first < 0, second < 0)) << i % 2 * 8);
    }
    if (!h->irregular)
        h->tables[0] = spelled;
    return cause;
}

HELPER int quip_d4_loose_repack(repack_job *job)
{
    const uint8_t *p;

    if (job->header->irregular)
        return quip_d4_repack(job);
    for (int quad = 0; quad < job->f.block / 4 && (p = upstream_block(job, 1, 4, 1, 4 * quad)); quad++)
        put_codes(job, quad / 2, (uint32_t)job->header->tables[0].entries[*p] << quad % 2 * 16);
    return 5;
}
#endif
