/* F16: 32 plain weights to a block. Each is a group of its own, whose scale is the weight
 * and whose code is 1. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 f16_codes(format f, block_ref b, int quad)
{
    (void)f, (void)b, (void)quad;
    return vi32_splat(0x01010101);
}

INLINE scaling f16_scaling(format f, block_ref b, int group)
{
    (void)f;
    return scale_only(block_half(b, group));
}
#endif

#ifndef NO_REPACKERS
/* Copies the block's weights, with zeros past the end of the row. */
HELPER void f16_read(const repack_job *job, uint16_t *weights)
{
    const uint8_t *p = upstream_block(job, 0, 1, 2, 0);

    memset(weights, 0, 32 * sizeof *weights);
    if (p)
        memcpy(weights, p, (size_t)lesser(32, job->from->inputs - job->block * 32) * sizeof *weights);
}

HELPER int f16_repack(repack_job *job)
{
    repack_job own = *job; /* which its stores cannot change */
    uint16_t weights[32];

    f16_read(job, weights);
    UNROLL for (int i = 0; i < 32; i++)
        put_half(&own, i, weights[i]);
    return 0;
}
#endif
