/* How the loose layouts spell out a standard codebook, which then needs no lookup in memory.
 *
 * Its weights have three sizes, 1, 3 and 5 units, and no entry has the largest twice. So two weights of an entry take one
 * of the 5-bit plain_codes(): the first's sign, three bits for their sizes, and the second's sign. A layer
 * with any other codebook is irregular, and its blocks keep the usual layout. */
#pragma once

#ifndef NO_DECODERS
/* A word of the table for the first or second of a pair, which the code's lowest or highest four bits pick from. */
INLINE uint32_t quip_pair_levels(int word, int second, uint32_t centre, uint32_t unit)
{
    uint32_t levels = 0;

    UNROLL for (int i = 0; i < 4; i++) {
        const int index = 4 * word + i, negative = second ? index / 8 : index % 2;
        const uint32_t size = unit * (uint32_t)(second ? index % 8 % 3 * 2 + 1 : index / 2 / 3 * 2 + 1);

        levels |= (negative ? centre - size : centre + size) << 8 * i;
    }
    return levels;
}

/* One weight from each of four pairs, raised by `centre`. */
INLINE vi32 quip_pair_codes(format f, block_ref b, int index, int second, uint32_t centre, uint32_t unit)
{
    return vi32_lookup_bytes(move_bits(plain_word(f, b, 5, index), 4, second, 0), quip_pair_levels(0, second, centre, unit),
                             quip_pair_levels(1, second, centre, unit), quip_pair_levels(2, second, centre, unit),
                             quip_pair_levels(3, second, centre, unit));
}
#endif

#ifndef NO_REPACKERS
HELPER int quip_is_pair(int first, int second)
{
    return first % 2 && second % 2 && abs(first) <= 5 && abs(second) <= 5 && abs(first) + abs(second) < 10;
}

/* These make up to four pairs, a byte each. A size counts from 0, and a sign of 1 is negative. */
HELPER uint32_t quip_pair_sizes(uint32_t first, uint32_t second) { return (3 * first + second) << 1; }
HELPER uint32_t quip_pair_signs(uint32_t first, uint32_t second) { return first | second << 4; }
#endif
