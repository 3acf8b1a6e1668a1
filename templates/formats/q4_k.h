/* Q4_K and Q5_K: weight = d * a * code - e * m, with a 6-bit a and m for each 32 codes.
 * A block has d, e, 8 bytes of a, 8 bytes of m, and 256 codes. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 q4_k_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling q4_k_scaling(format f, block_ref b, int group)
{
    scaling s = factored_scale(block_half(b, 0), block_byte(b, 1, group));

    (void)f;
    s.offset = vf32_mul(block_half(b, 1), vf32_convert(block_byte(b, 3, group)));
    return s;
}
#endif

#ifndef NO_REPACKERS
/* Upstream: d, e, 12 bytes of a and m, 32 bytes of fifth bits in Q5_K, and nibbles. */
HELPER int q4_k_repack(repack_job *job)
{
    const int bits = job->f.bits, nibbles = bits == 5 ? 48 : 16;
    const uint8_t *p = upstream_block(job, 0, 256, nibbles + 128, 0);

    for (int g = 0; g < 8; g++) {
        const uint8_t *s = p + 4 + g;

        UNROLL for (int quad = 0; quad < 8; quad++)
            put_codes(job, 8 * g + quad,
                      read_quad(p + nibbles + g / 2 * 32 + 4 * quad, g % 2 * 4, 4) | read_quad(p + 16 + 4 * quad, g, 1) << 4);
        put_byte(job, 1, g, g < 4 ? s[0] & 63 : (s[4] & 15) | s[-4] >> 6 << 4);
        put_byte(job, 3, g, g < 4 ? s[4] & 63 : s[4] >> 4 | s[0] >> 6 << 4);
    }
    put_half(job, 0, read_16(p));
    put_half(job, 1, read_16(p + 2));
    return bits;
}
#endif
