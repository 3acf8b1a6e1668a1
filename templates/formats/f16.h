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
HELPER int f16_repack(repack_job *job)
{
    const uint8_t *p;

    for (int i = 0; i < 32 && (p = upstream_block(job, 0, 1, 2, i)); i++)
        put_half(job, i, read_16(p));
    return 0;
}
#endif
