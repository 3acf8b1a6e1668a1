/* What the QuIP# formats share: one float scales the whole layer, and two have a codebook. */
#pragma once

#ifndef NO_DECODERS
/* Looks up byte `index` of the block, and gives its entry's four nibbles, in the low bits of a byte each. A
 * word's bytes share their lookups, which the compiler sees. */
#ifdef PERMUTES_BYTES
INLINE vi32 quip_lookup(block_ref b, int index)
{
    const uint8_t *planes = (const uint8_t *)b.table->entries;
    const vi32 word = block_word(b, index / 4);

    return vi32_spread_nibbles(vi32_lookup_256(word, planes), vi32_lookup_256(word, planes + 256), index % 4);
}
#else
INLINE vi32 quip_lookup(block_ref b, int index)
{
    const vi32 pair = vi32_lookup_pairs(vi32_shr(block_word(b, index / 4), index % 2 * 8), b.table->entries);
    const vi32 low = index % 4 < 2 ? pair : vi32_shr(pair, 16);
    const vi32 high = index % 4 < 2 ? vi32_shl(pair, 12) : vi32_shr(pair, 4);

    return vi32_xor(high, vi32_and(vi32_xor(high, low), vi32_splat(0xffff)));
}
#endif

INLINE scaling quip_scaling(format f, block_ref b, int group)
{
    (void)f, (void)group;
    return scale_only(vf32_splat(b.table->scale));
}
#endif

#ifndef NO_REPACKERS
/* Sets bits in nibble i of an entry. Where bytes can be permuted, the table has all low bytes, then all high. */
HELPER void quip_put_nibble(code_table *table, int entry, int i, int bits)
{
#ifdef PERMUTES_BYTES
    ((uint8_t *)table->entries)[i % 2 * 256 + entry] |= (uint8_t)(bits << i / 2 * 4);
#else
    table->entries[entry] |= (uint16_t)(bits << (i % 2 * 8 + i / 2 * 4));
#endif
}

/* The inverse of quip_lookup(). */
HELPER void quip_put_index(repack_job *job, int index, uint32_t entry) { put_word(job, index / 4, entry << index % 4 * 8); }

HELPER void quip_read_scale(repack_job *job, int field)
{
    const uint32_t bits = read_32(upstream_field(job, field));
    memcpy(&job->header->multiplier, &bits, sizeof bits);
}
#endif
