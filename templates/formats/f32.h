/* F32: as F16, but a weight is a float. It is how a GPU holds a FullyConnected layer. */
#pragma once

#include "templates/formats/f16.h"

#define f32_codes f16_codes

#ifndef NO_DECODERS
INLINE scaling f32_scaling(format f, block_ref b, int group)
{
    (void)f;
    return scale_only(vf32_from_bits(block_word(b, group)));
}
#endif

#ifndef NO_REPACKERS
HELPER int f32_repack(repack_job *job)
{
    const uint8_t *p;

    for (int i = 0; i < 32 && (p = upstream_block(job, 0, 1, 4, i)); i++)
        put_word(job, i, read_32(p));
    return 0;
}
#endif
