/* What the weight formats have in common, on CPUs and GPUs alike.
 *
 * NetCreate repacks each output's weights, without loss, into blocks of 32-bit words. The blocks of a
 * panel's outputs are interleaved, so that a lane, which on a GPU is a thread, decodes one output:
 *
 *     weight = scale * (code - f.zero - zero) - offset
 *
 * The scales are the block's head, and the codes follow, so that memory is read in order.
 *
 * A format's file gives two decoders and a repacker:
 *
 *     NAME_codes(f, b, quad)       the codes of inputs 4 * quad to 4 * quad + 3, a byte each
 *     NAME_scaling(f, b, group)    scale, zero and offset of a group of inputs
 *     NAME_repack(job)             one output's block, from the upstream bytes; see repack.h
 *
 * Its row in generator/formats.cpp supplies the `format`. */
#pragma once

typedef struct {
    int id;
    int block, group; /* inputs in a block, and inputs that share a scale */
    int words, head;  /* in one output's block, and those of them that come before the codes */
    int bits;         /* of a code, where one file serves several widths */
    int zero, most;   /* the code of a weight of 0, and the largest code */
    int shifted;      /* whether groups have a zero or an offset of their own */
    int lift;         /* what a group's flag adds to its codes, or 0 to have the decoder ignore flags */
    int lookup_quads; /* that share a lookup in a codebook, or 1 */
    int spelled;      /* whether it spells out a codebook instead; see quip_pairs.h */
} format;

/* A codebook format splits its codebook into tables of small numbers, and takes a pass over the
 * weights for each. The standard codebooks need one table. */
typedef struct {
    uint16_t entries[256];
    float scale;
    uint32_t padding[15];
} code_table;

/* A plain code lies at the bottom of a field of 2, 4 or 8 bits, and the same field of a word's four bytes is a quad.
 *
 * Codes of 3, 5 or 6 bits leave some bits spare, so a run of quads stores only its first words, which lend theirs to the rest.
 * With 6 bits, word 3 is w0 >> 6 ^ w1 >> 4 ^ w2 >> 2. That needs no masks: spare bits also cancel the codes that come along. */
#define FIELD_BITS(bits) ((bits) == 3 ? 4 : (bits) > 4 ? 8 : (bits))
#define FIELD_PLACE(bits, quad) ((quad) % (8 / FIELD_BITS(bits)) * FIELD_BITS(bits))
#define RUN_QUADS(bits) ((bits) % 2 ? 8 : 4)
#define STORED_WORDS(bits) (RUN_QUADS(bits) * (bits) / 8)
#define RUN_WORD(head, bits, quad) ((head) + (quad) / RUN_QUADS(bits) * STORED_WORDS(bits))

#define IN_EACH_BYTE(bits, place) ((((1u << (bits)) - 1) << (place)) * 0x01010101u)

/* How far stored word j shifts right to make word i of its run, and whether it has a part in that one. */
#define LENDER_SHIFT(bits, i, j) (((i) - STORED_WORDS(bits) + 1) * (bits) - (j) * (FIELD_BITS(bits) - (bits)))
#define LENDS(bits, i, j) (LENDER_SHIFT(bits, i, j) > 0 && LENDER_SHIFT(bits, i, j) < FIELD_BITS(bits))

#ifndef NO_DECODERS

typedef struct {
    GLOBAL const uint32_t *words;
    GLOBAL const code_table *table;
    int lane;             /* on a GPU */
    int padding, skipped; /* in a copy there: words after each of the panel's, and words of codes that it leaves out */
} block_ref;

typedef struct {
    vf32 scale, zero, offset;
    vf32 unit; /* in a factored format, the scale is the block's unit times the group's factor, a signed byte */
    vi32 factor;
    vi32 flag; /* in the sign bit; see `lift` */
} scaling;

INLINE GLOBAL const uint32_t *block_line(block_ref b, int word) { return b.words + word * (PANEL_CHANNELS + b.padding); }

/* Of the codes. */
INLINE vi32 block_word(block_ref b, int word) { return LOAD_WORDS(block_line(b, word - b.skipped), b.lane); }

/* Halves 2i and 2i + 1 take the place of word i. */
INLINE vf32 block_half(block_ref b, int index)
{
    return LOAD_HALVES(block_line(b, index / 2) + index % 2 * (LANES / 2), b.lane);
}

/* Likewise, four signed bytes take the place of each word from `first` on. */
INLINE vi32 block_byte(block_ref b, int first, int index)
{
    return LOAD_BYTES(block_line(b, first + index / 4) + index % 4 * (LANES / 4), b.lane);
}

/* In each byte, moves `bits` bits from place `from` to place `to`, and clears the rest. */
INLINE vi32 move_bits(vi32 x, int bits, int from, int to)
{
    x = from >= to ? vi32_shr(x, from - to) : vi32_shl(x, to - from);
    return bits == 8 ? x : vi32_and(x, vi32_splat((int32_t)IN_EACH_BYTE(bits, to)));
}

/* The word that has a quad, among codes that follow the head. Its spare bits may be anything. */
INLINE vi32 plain_word(format f, block_ref b, int bits, int quad)
{
    const int first = RUN_WORD(f.head, bits, quad), i = quad % RUN_QUADS(bits) * FIELD_BITS(bits) / 8;
    const int stored = STORED_WORDS(bits);
    vi32 word = vi32_splat(0);

    if (i < stored)
        return block_word(b, first + i);
    UNROLL for (int j = 0; j < stored; j++)
        if (LENDS(bits, i, j))
            word = vi32_xor(word, vi32_shr(block_word(b, first + j), LENDER_SHIFT(bits, i, j)));
    return word;
}

INLINE vi32 plain_codes(format f, block_ref b, int quad)
{
    return move_bits(plain_word(f, b, f.bits, quad), f.bits, FIELD_PLACE(f.bits, quad), 0);
}

INLINE scaling scale_and_zero(vf32 scale, vf32 zero)
{
    const scaling s = {scale, zero, vf32_splat(0), scale, vi32_splat(1), vi32_splat(0)};
    return s;
}

INLINE scaling scale_only(vf32 scale) { return scale_and_zero(scale, vf32_splat(0)); }

INLINE scaling factored_scale(vf32 unit, vi32 factor)
{
    const scaling s = {vf32_mul(unit, vf32_convert(factor)), vf32_splat(0), vf32_splat(0), unit, factor, vi32_splat(0)};
    return s;
}

#endif
