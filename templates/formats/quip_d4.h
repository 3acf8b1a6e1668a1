/* QuipD4: a byte picks four binary16 weights from a codebook. A block is those bytes. */
#pragma once

#include "templates/formats/quip.h"

#ifndef NO_DECODERS
INLINE vi32 quip_d4_codes(format f, block_ref b, int quad)
{
    (void)f;
    return move_bits(quip_lookup(b, quad), 4, 0, 0);
}
#endif

#define quip_d4_scaling quip_scaling

#ifndef NO_REPACKERS
HELPER float quip_d4_weight(const repack_job *job, int index) { return half_to_float(read_16(upstream_field(job, 0) + 2 * index)); }

/* Every binary16 is a whole number of 2^-24. */
HELPER int64_t quip_d4_units(const repack_job *job, int index) { return (int64_t)(quip_d4_weight(job, index) * 0x1p24f); }

/* Writes each weight in base 16 with digits from -8 to 7, in the largest unit that divides all.
 * Each digit is a table: one for the standard codebook's halves, and 11 at most. */
HELPER const char *quip_d4_inspect(repack_job *job)
{
    quant_header *h = job->header;
    int64_t unit = (int64_t)1 << 40;

    quip_read_scale(job, 2);
    for (int i = 0; i < 1024; i++) {
        if ((read_16(upstream_field(job, 0) + 2 * i) & 0x7c00) == 0x7c00)
            return "Codebook has a value that is infinite or not a number";
        while (quip_d4_units(job, i) % unit != 0)
            unit /= 2;
    }
    for (int i = 0; i < 1024; i++) {
        int64_t rest = quip_d4_units(job, i) / unit;
        float scale = (float)unit * 0x1p-24f;

        for (int pass = 0; pass < 11; pass++, scale *= 16) {
            const int code = (int)((uint64_t)(rest + 8) % 16);

            if (rest != 0 && pass >= h->passes)
                h->passes = pass + 1;
            quip_put_nibble(&h->tables[pass], i / 4, i % 4, code);
            h->tables[pass].scale = scale;
            rest = (rest - (code - 8)) / 16;
        }
    }
    return NULL;
}

HELPER int quip_d4_repack(repack_job *job)
{
    const uint8_t *p;

    for (int quad = 0; quad < job->f.block / 4 && (p = upstream_block(job, 1, 4, 1, 4 * quad)); quad++)
        quip_put_index(job, quad, *p);
    return 0;
}
#endif
