/* Q6_K: weight = d * s * (code - 32), with a signed byte s for each 16 codes.
 * A block has a word for d, 16 bytes of s, and 256 codes. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 q6_k_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling q6_k_scaling(format f, block_ref b, int group)
{
    (void)f;
    return factored_scale(block_half(b, 0), block_byte(b, 1, group));
}
#endif

#ifndef NO_REPACKERS
/* Upstream: 128 bytes of low nibbles, 64 of high bit pairs, s, and d. */
HELPER int q6_k_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 210, 0);

    for (int run = 0; run < 8; run++) {
        const uint8_t *low = p + run / 4 * 64 + run % 2 * 32, *high = p + 128 + run / 4 * 32;

        UNROLL for (int i = 0; i < 8; i++)
            put_codes(job, 8 * run + i, read_quad(low + 4 * i, run / 2 % 2 * 4, 4) | read_quad(high + 4 * i, run % 4 * 2, 2) << 4);
    }
    for (int g = 0; g < 16; g++)
        put_byte(job, 1, g, p[192 + g]);
    put_half(job, 0, read_16(p + 208));
    return 6;
}
#endif
