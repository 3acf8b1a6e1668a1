/* Q4_0 and Q5_0: 32 codes and a binary16 scale. A block has one or two such groups. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 q4_0_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling q4_0_scaling(format f, block_ref b, int group)
{
    (void)f;
    return scale_only(block_half(b, group));
}
#endif

#ifndef NO_REPACKERS
/* Upstream, Q5_0 has a word of fifth bits before the nibbles. Byte j holds codes j and j + 16. */
HELPER int q4_0_repack(repack_job *job)
{
    const int bits = job->f.bits, nibbles = bits == 5 ? 6 : 2;
    const uint8_t *p;

    for (int group = 0; group < job->f.block / 32 && (p = upstream_block(job, 0, 32, nibbles + 16, 32 * group)); group++) {
        UNROLL for (int quad = 0; quad < 8; quad++)
            put_codes(job, 8 * group + quad,
                      read_quad(p + nibbles + quad % 4 * 4, quad / 4 * 4, 4) | spread_bits(read_32(p + 2) >> 4 * quad) << 4);
        put_half(job, group, read_16(p));
    }
    return bits;
}
#endif
