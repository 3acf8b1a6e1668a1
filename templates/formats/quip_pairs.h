/* How the loose layouts spell out a standard codebook, which then needs no lookup in memory.
 *
 * Its weights have three sizes, 1, 3 and 5 units, and no entry has the largest twice. So two weights of an entry take one
 * of the 5-bit plain_codes(): three bits for their sizes, the first's sign, and whether the second's differs. A layer
 * with any other codebook is irregular, and its blocks keep the usual layout. */
#pragma once

#ifndef NO_DECODERS
/* A word of the table for the first or second of a pair. */
INLINE uint32_t quip_pair_levels(int word, int second, uint32_t centre, uint32_t unit)
{
    const uint32_t sizes = second ? (word % 2 ? 0x03010503 : 0x01050301) : (word % 2 ? 0x05050303 : 0x03010101);

    return word < 2 ? centre * 0x01010101 + unit * sizes : centre * 0x01010101 - unit * sizes;
}

/* One weight from each of four pairs, raised by `centre`. */
INLINE vi32 quip_pair_codes(format f, block_ref b, int index, int second, uint32_t centre, uint32_t unit)
{
    const int first = RUN_WORD(f.head, 5, index);
    const vi32 nibble = block_plane(b, first + 1, 4, index % 8, 0);

    return vi32_lookup_bytes(second ? vi32_xor(nibble, block_plane(b, first, 1, index % 8, 3)) : nibble,
                             quip_pair_levels(0, second, centre, unit), quip_pair_levels(1, second, centre, unit),
                             quip_pair_levels(2, second, centre, unit), quip_pair_levels(3, second, centre, unit));
}
#endif

#ifndef NO_REPACKERS
HELPER int quip_is_pair(int first, int second)
{
    return first % 2 && second % 2 && abs(first) <= 5 && abs(second) <= 5 && abs(first) + abs(second) < 10;
}

HELPER uint32_t quip_pair_sizes(int first, int second) { return (uint32_t)(abs(first) / 2 * 3 + abs(second) / 2); }

/* For up to four pairs, a byte each, where 1 means negative. */
HELPER uint32_t quip_pair_signs(uint32_t first, uint32_t second) { return first << 3 | (first ^ second) << 4; }
#endif
