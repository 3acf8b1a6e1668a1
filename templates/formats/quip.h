/* What the QuIP# formats share: one float scales the whole layer, and two have a codebook. */
#pragma once

#ifndef NO_DECODERS
/* Looks up byte `index` of the block, and gives its entry's four nibbles, a byte each. A word's
 * even bytes share one lookup and its odd bytes another, which the compiler sees. */
INLINE vi32 quip_lookup(block_ref b, int index)
{
    const vi32 pair = vi32_lookup_pairs(vi32_shr(block_word(b, index / 4), index % 2 * 8), b.table->entries);
    const vi32 low = index % 4 < 2 ? pair : vi32_shr(pair, 16);
    const vi32 high = index % 4 < 2 ? vi32_shl(pair, 12) : vi32_shr(pair, 4);

    return vi32_xor(high, vi32_and(vi32_xor(high, low), vi32_splat(0xffff)));
}

INLINE scaling quip_scaling(format f, block_ref b, int group)
{
    (void)f, (void)group;
    return scale_only(vf32_splat(b.table->scale));
}
#endif

#ifndef NO_REPACKERS
/* Where quip_lookup() expects nibble i of an entry. */
HELPER int quip_nibble_shift(int i) { return i % 2 * 8 + i / 2 * 4; }

HELPER void quip_read_scale(repack_job *job, int field)
{
    const uint32_t bits = read_32(upstream_field(job, field));
    memcpy(&job->header->multiplier, &bits, sizeof bits);
}
#endif
