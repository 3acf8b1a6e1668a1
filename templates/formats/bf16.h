/* BF16: as F16, but a weight is the high half of a float. */
#pragma once

#include "templates/formats/f16.h"

#define bf16_codes f16_codes

#ifndef NO_DECODERS
INLINE scaling bf16_scaling(format f, block_ref b, int group)
{
    const vi32 pair = block_word(b, group / 2);

    (void)f;
    return scale_only(vf32_from_bits(group % 2 ? vi32_and(pair, vi32_splat(-65536)) : vi32_shl(pair, 16)));
}
#endif

#ifndef NO_REPACKERS
HELPER int bf16_repack(repack_job *job)
{
    repack_job own = *job;
    uint16_t weights[32];

    f16_read(job, weights);
    UNROLL for (int i = 0; i < 16; i++)
        put_word(&own, i, weights[2 * i] | (uint32_t)weights[2 * i + 1] << 16);
    return 0;
}
#endif
