/* QuipE8P: weight = (sign * (4u + 2) + shift) / 4 * Scale. A byte picks the u of eight weights from a
 * codebook; each has its own sign, and all share a shift of 1 or -1.
 *
 * A block begins like one of 3-bit plain_codes(), with a quad of them for each eight weights: the sign of one of
 * the first four, the shift, and the sign of one of the others. The bytes follow. */
#pragma once

#include "templates/formats/quip.h"

/* The byte of a block at which its indices into the codebook begin. */
#define QUIP_E8P_INDICES(f) (4 * (f).head + 3 * (f).block / 16)

#ifndef NO_DECODERS
/* The shift, and the sign for one of the two quads. They go beside that quad's half of a nibble. */
INLINE vi32 quip_e8p_flags(format f, block_ref b, int code, int second)
{
    return move_bits(plain_word(f, b, 3, code), 2, FIELD_PLACE(3, code) + second, 2 - 2 * second);
}

/* A nibble of an entry has two bits of u for each of the two quads. With the flags they pick a level, which
 * is raised by 15. */
INLINE vi32 quip_e8p_codes(format f, block_ref b, int quad)
{
    const int second = quad % 2;
    const vi32 u = move_bits(quip_lookup(b, QUIP_E8P_INDICES(f) + quad / 2), 2, 2 * second, 2 * second);
    const vi32 level = vi32_or(u, quip_e8p_flags(f, b, quad / 2, second));

    return second ? vi32_lookup_bytes(level, 0x0c0e1012, 0x080a1416, 0x0406181a, 0x00021c1e)
                  : vi32_lookup_bytes(level, 0x1e1a1612, 0x02060a0e, 0x1c181410, 0x0004080c);
}
#endif

#define quip_e8p_scaling quip_scaling

#ifndef NO_REPACKERS
/* In a codebook's row, the middle weights of each quad lie swapped. */
HELPER uint32_t quip_e8p_swap(uint32_t x) { return (x & 0xff0000ff) | (x >> 8 & 0xff00) | (x << 8 & 0xff0000); }
HELPER uint32_t quip_e8p_quad(const repack_job *job, int row, int second) { return quip_e8p_swap(read_32(upstream_field(job, 0) + 8 * row + 4 * second)); }

HELPER int quip_e8p_entry(const repack_job *job, int row, int i) { return (int)((quip_e8p_quad(job, row, i / 4) >> i % 4 * 8 & 255) ^ 128) - 128; }

/* The standard codebook's u are below 4. Larger ones take a table for each base-4 digit, of weight
 * 1, 4 and 16, and a fourth of weight -20 with u = 0, which takes back what the others added beyond u. */
HELPER const char *quip_e8p_inspect(repack_job *job)
{
    static const float scales[] = {1 / 4.f, 4 / 4.f, 16 / 4.f, -20 / 4.f};
    quant_header *h = job->header;

    quip_read_scale(job, 2);
    for (int i = 0; i < 2048; i++) {
        const int magnitude = abs(quip_e8p_entry(job, i / 8, i % 8)), u = magnitude / 4;

        if (magnitude % 4 != 2)
            return "Codebook has a byte that is not 2 modulo 4";
        if (u >= 4)
            h->passes = 4;
        for (int pass = 0; pass < 4; pass++) {
            quip_put_nibble(&h->tables[pass], i / 8, i % 4, (u >> 2 * pass & 3) << i % 8 / 4 * 2);
            h->tables[pass].scale = scales[pass];
        }
    }
    return NULL;
}

/* Upstream, a code's low byte has seven sign flips, and a parity that gives the eighth and the shift. */
HELPER uint32_t quip_e8p_parity(const uint8_t *code) { return 0x6996u >> ((code[0] ^ code[0] >> 4) & 15) & 1; }

/* A byte for each weight of the first or second quad, which is 1 if that is negative. */
HELPER uint32_t quip_e8p_signs(const repack_job *job, const uint8_t *code, int second)
{
    const uint32_t flips = (code[0] ^ quip_e8p_parity(code)) >> (4 - 4 * second) & 15; /* the highest is for the row's first byte */

    return (quip_e8p_swap(flips * 0x08040201 >> 3) ^ quip_e8p_quad(job, code[1], second) >> 7) & 0x01010101;
}

HELPER int quip_e8p_repack(repack_job *job)
{
    const uint8_t *p;

    for (int code = 0; code < job->f.block / 8 && (p = upstream_block(job, 1, 8, 2, 8 * code)); code++) {
        put_codes(job, code, quip_e8p_signs(job, p, 0) | quip_e8p_parity(p) * 0x02020202u | quip_e8p_signs(job, p, 1) << 2);
        quip_put_index(job, QUIP_E8P_INDICES(job->f) + code, p[1]);
    }
    return 3;
}
#endif
