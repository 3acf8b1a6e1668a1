/* Q2_K: weight = d * a * code - e * m, with a 4-bit a and m for each 16 codes.
 * A block has d, e, 16 bytes of a + 16 m, and 256 codes. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 q2_k_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling q2_k_scaling(format f, block_ref b, int group)
{
    const vi32 both = block_byte(b, 1, group), nibble = vi32_splat(15);
    scaling s = factored_scale(block_half(b, 0), vi32_and(both, nibble));

    (void)f;
    s.offset = vf32_mul(block_half(b, 1), vf32_convert(vi32_and(vi32_shr(both, 4), nibble)));
    return s;
}
#endif

#ifndef NO_REPACKERS
/* Upstream: the 16 bytes, 64 of bit pairs, d and e. */
HELPER int q2_k_repack(repack_job *job)
{
    const uint8_t *p = upstream_block(job, 0, 256, 84, 0);

    for (int run = 0; run < 8; run++)
        UNROLL for (int i = 0; i < 8; i++)
            put_codes(job, 8 * run + i, read_quad(p + 16 + run / 4 * 32 + 4 * i, run % 4 * 2, 2));
    for (int g = 0; g < 16; g++)
        put_byte(job, 1, g, p[g]);
    put_half(job, 0, read_16(p + 80));
    put_half(job, 1, read_16(p + 82));
    return 2;
}
#endif
