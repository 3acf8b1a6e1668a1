/* Byte dot products for x86 CPUs without VNNI.
 *
 * vpmaddubsw sums pairs of products in 16 bits, and saturates. Small codes leave room to add several
 * such sums before they are widened. Codes above 128 could saturate at once, so their inputs are rounded
 * to prevent it: see choose_steps() in templates/quant_pair_sums.h. */
#pragma once

/* Such a platform also has these, which take each lane of `halves` as two numbers of 16 bits:
 *
 *     dot d = dot_from(halves);                starts a lane's two sums
 *     sum = dot_end_times(sum, d, halves);     multiplies them as it widens them
 *     x = vi32_merge_halves(low, high);        takes the first number of `low`, and the second of `high`
 *     x = vi32_repeat_half(x);                 takes the first number twice
 *     x = vi32_mul_halves(a, b);               multiplies the numbers in the same places
 *     x = vi32_pack_pairs(x);                  begins with the first number of every second lane
 *
 * It has vi32_if_negative(x, yes, no) too, and its vi32_lookup_bytes() ignores bits 4 to 6 of each byte. */
#define PAIR_SUMS

INLINE int dot_limit(int most) { return most > 128 ? 1 : 32767 / (2 * 127 * most); }

#define dot_begin(sum, most) ((void)(sum), (void)(most), dot_from(vi32_splat(0)))
#define dot_end(sum, d, most) ((void)(most), dot_end_times(sum, d, vi32_splat(0x10001)))
