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
HELPER void q6_k_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 210, 0);

    for (int quad = 0; quad < 64; quad++) {
        const int half = quad / 32, run = quad / 8 % 4, i = quad % 8 * 4;

        put_codes(job, 6, quad,
                  read_quad(p + 64 * half + run % 2 * 32 + i, run / 2 * 4, 4) | read_quad(p + 128 + 32 * half + i, 2 * run, 2) << 4);
    }
    for (int g = 0; g < 16; g++)
        put_byte(job, 1, g, p[192 + g]);
    put_half(job, 0, read_16(p + 208));
}
#endif
