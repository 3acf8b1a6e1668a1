/* Q8_0: 32 signed bytes and a binary16 scale. A block has one or two such groups. The codes are
 * raised by 128, to make them unsigned. */
#pragma once

#include "templates/formats/q4_0.h"

#define q8_0_codes q4_0_codes
#define q8_0_scaling q4_0_scaling

#ifndef NO_REPACKERS
HELPER int q8_0_repack(repack_job *job)
{
    const uint8_t *p;

    for (int group = 0; group < job->f.block / 32 && (p = upstream_block(job, 0, 32, 34, 32 * group)); group++) {
        UNROLL for (int quad = 0; quad < 8; quad++)
            put_codes(job, 8 * group + quad, read_32(p + 2 + 4 * quad) ^ 0x80808080u);
        put_half(job, group, read_16(p));
    }
    return 8;
}
#endif
