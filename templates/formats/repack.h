/* What the formats' repackers have in common. They run on the host, in NetCreate. */
#pragma once

#include "runtime/half.h"
#include "runtime/program.h"
#include "templates/formats/block.h"

enum { MOST_BLOCK_INPUTS = 256 };

/* An order has the input at each place of the blocks. Numbers below this one stand for the idle inputs of
 * templates/quant_order.h. */
enum { NO_INPUT = -1 };

HELPER int32_t toggle_idle(int32_t input) { return 2 * NO_INPUT - input; }

/* What NetCreate learns from a layer's parameters. */
typedef struct {
    int32_t passes;
    int32_t reordered;  /* whether the order of inputs differs from the natural one, or has idle ones */
    int32_t as_sibling; /* whether it is the same as that of the first layer on this input */
    int32_t irregular;  /* whether a loose layout cannot spell out the codebook; see quip_pairs.h */
    float multiplier;   /* of every weight */
    uint32_t padding[11];
    code_table tables[]; /* one for each pass */
} quant_header;

/* A layer as the parameters have it. */
typedef struct {
    ptrdiff_t fields[4]; /* offsets in the parameters, in the struct's order, after the biases */
    ptrdiff_t inputs, outputs;
    ptrdiff_t group_size, padded_group; /* GPTQ: inputs in a group, and places for them in the blocks */
    int zero_bias;                      /* GPTQ: what to add to a stored zero */
} upstream;

typedef struct {
    format f;
    const upstream *from;
    const task *t;
    quant_header *header;
    int32_t *order; /* if the layer has one */
    ptrdiff_t places;
    ptrdiff_t output, block;
    int lane;
    uint32_t *words; /* where the lane's vector begins in the block, which is zeros at first */
    uint32_t *quads; /* the output's plain codes wait at quads[quad * PANEL_CHANNELS], which is zero at first */
} repack_job;

/* Returns the width of the plain codes that it has put, or 0. */
typedef int repack_function(repack_job *job);

/* Fills the header and the order. Returns null, or what is wrong with the parameters. */
typedef const char *inspect_function(repack_job *job);

HELPER const uint8_t *upstream_field(const repack_job *job, int field)
{
    return params_at(job->t, job->from->fields[field]);
}

/* Where rows are runs of `bytes` bytes for each `inputs` inputs: the run that has this input of the
 * job's block. Null past the end of the row. */
HELPER const uint8_t *upstream_block(const repack_job *job, int field, int inputs, int bytes, int input)
{
    const ptrdiff_t k = job->block * job->f.block + input, row = job->from->inputs;
    return k < row ? upstream_field(job, field) + (job->output * row + k) / inputs * bytes : NULL;
}

HELPER uint32_t read_16(const uint8_t *p) { return p[0] | (uint32_t)p[1] << 8; }
HELPER uint32_t read_32(const uint8_t *p) { return read_16(p) | read_16(p + 2) << 16; }

/* The same field of four consecutive bytes. */
HELPER uint32_t read_quad(const uint8_t *p, int shift, int bits)
{
    return read_32(p) >> shift & IN_EACH_BYTE(bits, 0);
}

/* The four low bits, a byte each. */
HELPER uint32_t spread_bits(uint32_t x) { return (x & 15) * 0x00204081u & 0x01010101u; }

/* Adds to a quad of plain codes. Bits above their width do not count. */
HELPER void put_codes(repack_job *job, int quad, uint32_t codes) { job->quads[quad * PANEL_CHANNELS] |= codes; }

/* These are the inverses of the block_ functions. */
HELPER void put_word(repack_job *job, int word, uint32_t bits) { job->words[word * PANEL_CHANNELS + job->lane] |= bits; }

HELPER void put_byte(repack_job *job, int first, int index, int value)
{
    ((uint8_t *)(job->words + (first + index / 4) * PANEL_CHANNELS))[index % 4 * LANES + job->lane] = (uint8_t)value;
}

HELPER void put_half(repack_job *job, int half, uint32_t value)
{
    const uint16_t bits = (uint16_t)value;
    memcpy((char *)(job->words + half / 2 * PANEL_CHANNELS) + 2 * (half % 2 * LANES + job->lane), &bits, sizeof bits);
}
