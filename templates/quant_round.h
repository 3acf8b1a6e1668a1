/* Prepares the inputs of quantized layers: cuts each row into records of one block, and rounds them.
 *
 * A record has the block's inputs as signed bytes, a float scale for each span of them, and tables of
 * their sums by group. The records of one block follow one another through a group of images.
 *
 * With three digits, the second rounds what the first missed and the third what both did. Each is a
 * row of its own to the kernels. Together they hold an input to 1 part in 16 million of the largest in
 * its span, and still cost less than float arithmetic. With no digits, a record is plain floats, or if it
 * has half the room, their bfloat16. */
#pragma once

#include "templates/fetch.h"
#include "templates/math.h"
#include "templates/quant_weights.h"
#include "templates/shuffle.h"

/* For a format with no zeros by group, it holds each sum times -zero as an integer, where a dot
 * product starts. Otherwise it holds the sum as a float. */
typedef struct {
    int offset, group, zero, shifted;
} sum_table;

enum { MOST_SUM_TABLES = 8 };

typedef struct {
    int block, span, digits, bytes, tables;
    int least_group; /* of any table */
    sum_table table[MOST_SUM_TABLES];
} record_shape;

/* Blocks are rounded together, and what each span has one of lies in that block's lane. */
typedef struct {
    int blocks;
    const float *inputs[LANES];
    uintptr_t ahead[LANES]; /* as many bytes as the inputs have, to fetch for later */
    char *records[LANES]; /* of the first digit */
} round_work;

typedef struct {
    view source, result;
    ptrdiff_t inputs, blocks, block, record_bytes, digits;
    ptrdiff_t header, order; /* as in quant_weights */
    void (*round)(const void *work);
    quant_weights next; /* for records in scratch memory, of the first layer to read them */
} quant_round_layer;

enum { MOST_DIGITS = 3, MOST_SPANS = 2, MOST_GROUPS = MOST_BLOCK_INPUTS / 16 };

/* Inputs become codes as round(input * factor + nudge). */
typedef struct {
    float factors[LANES], nudges[LANES];
} rounding;

INLINE vf32 reduce_blocks(const vf32 *by_block, const round_work *w, reduction how)
{
    vf32 rows[LANES];

    if (w->blocks < LANES / 2) {
        vf32 all = vf32_reduce(by_block[w->blocks - 1], how);

        ROLLED for (int i = w->blocks - 1; i > 0; i--)
            all = vf32_keep_first(vf32_reduce(by_block[i - 1], how), i, all);
        return all;
    }
    UNROLL for (int i = 0; i < LANES; i++)
        rows[i] = by_block[i < LANES / 2 ? i : lesser(i, w->blocks - 1)];
    return vf32_reduce_rows(rows, how);
}

INLINE void store_by_block(const round_work *w, int offset, vf32 x)
{
    const int blocks = w->blocks;
    float lanes[LANES];

    vf32_store(lanes, x);
    for (int i = 0; i < blocks; i++)
        memcpy(w->records[i] + offset, &lanes[i], sizeof(float));
}

/* A NaN wins, and so reaches the result. */
INLINE vf32 largest_magnitudes(const round_work *w, int first, int span)
{
    vf32 by_block[LANES];
    int i = 0;

    do {
        vi32 largest = vi32_from_bits(vf32_splat(1e-30f));

        UNROLL for (int k = 0; k < span; k += LANES)
            largest = vi32_max(largest, vi32_and(vi32_load(w->inputs[i] + first + k), vi32_splat(INT32_MAX)));
        by_block[i] = vf32_from_bits(largest);
    } while (++i < w->blocks);
    return reduce_blocks(by_block, w, BY_MAX_OF_BITS);
}

/* Sets the nudges so that the errors of a span about cancel. That turns only the few inputs that are
 * nearest to a tie, and spares weights that share an offset an error that grows with the span. */
INLINE void balance_errors(rounding *how, const round_work *w, int first, int span)
{
    ROLLED for (int attempt = 0; attempt < 2; attempt++) {
        vf32 by_block[LANES];
        int i = 0;

        do {
            vf32 error = vf32_splat(0);

            UNROLL for (int k = 0; k < span; k += LANES) {
                const vf32 x = vf32_mul(vf32_load(w->inputs[i] + first + k), vf32_splat(how->factors[i]));
                error = vf32_add(error, vf32_sub(x, vf32_convert(vi32_round(vf32_add(x, vf32_splat(how->nudges[i]))))));
            }
            by_block[i] = error;
        } while (++i < w->blocks);
        vf32_store(how->nudges, vf32_fma(reduce_blocks(by_block, w, BY_SUM), vf32_splat(1.f / (float)span), vf32_load(how->nudges)));
    }
    vf32_store(how->nudges, vf32_clip(vf32_load(how->nudges), -0.1f, 0.1f));
}

HELPER int is_balanced(record_shape s) { return s.digits == 1 && s.span > 32; }

/* Writes the codes of the inputs from `first` on, and gives their sums by digit. */
INLINE void round_group(vf32 *sums, const rounding *how, const round_work *w, int first, record_shape s)
{
    const int blocks = w->blocks;
    vf32 by_block[MOST_DIGITS][LANES];
    int i = 0;

    do {
        const float *inputs = w->inputs[i] + first;
        const uintptr_t ahead = w->ahead[i] + sizeof(float) * (size_t)first;
        const vf32 factor = vf32_splat(how->factors[i]), nudge = vf32_splat(how->nudges[i]);
        char *record = w->records[i] + first;
        vf32 totals[MOST_DIGITS];

        UNROLL for (int k = 0; k < s.least_group; k += LANES) {
            vf32 x = vf32_mul(vf32_load(inputs + k), factor);

            PREFETCH(ahead + sizeof(float) * (size_t)k);
            UNROLL for (int digit = 0; digit < s.digits; digit++) {
                const vi32 codes = vi32_round(is_balanced(s) ? vf32_add(x, nudge) : x);
                const vf32 rounded = vf32_convert(codes);

                vi32_store_bytes(record + digit * s.bytes + k, codes);
                totals[digit] = k == 0 ? rounded : vf32_add(totals[digit], rounded);
                x = vf32_mul(vf32_sub(x, rounded), vf32_splat(254));
            }
        }
        UNROLL for (int digit = 0; digit < s.digits; digit++)
            by_block[digit][i] = totals[digit];
    } while (++i < blocks);
    ROLLED for (int digit = 0; digit < s.digits; digit++)
        sums[digit] = reduce_blocks(by_block[digit], w, BY_SUM);
}

/* Fills a table from the sums of the least groups. */
INLINE void store_sums(const round_work *w, vf32 (*sums)[MOST_DIGITS], int digit, record_shape s, sum_table table)
{
    const int parts = table.group / s.least_group;

    ROLLED for (int g = 0; g < s.block / table.group; g++) {
        vf32 sum = sums[g * parts][digit];

        UNROLL for (int part = 1; part < parts; part++)
            sum = vf32_add(sum, sums[g * parts + part][digit]);
        if (!table.shifted)
            sum = vf32_from_bits(vi32_round(vf32_mul(sum, vf32_splat((float)-table.zero))));
        store_by_block(w, digit * s.bytes + table.offset + 4 * g, sum);
    }
}

/* To the nearest, and on a tie to the even one. What would overflow is cut instead, and a NaN stays one. */
INLINE void round_to_bfloat16(char *restrict to, const float *restrict from, int count)
{
    for (int i = 0; i < count; i++) {
        uint32_t bits;

        memcpy(&bits, from + i, sizeof bits);
        const uint32_t size = bits & 0x7fffffff;
        const uint16_t high = (uint16_t)((size < 0x7f7f0000 ? bits + 0x7fff + (bits >> 16 & 1) : bits) >> 16 | (size > 0x7f800000));
        memcpy(to + 2 * i, &high, sizeof high);
    }
}

/* Each stage takes every span before the next begins, so that one's latency hides behind another's work. */
INLINE void round_blocks(const void *work, record_shape s)
{
    const round_work *w = work;
    const int spans = s.block / s.span;
    vf32 scales[MOST_SPANS], sums[MOST_GROUPS][MOST_DIGITS];
    rounding how[MOST_SPANS];

    if (s.digits == 0) {
        for (int i = 0; i < w->blocks; i++)
            if (s.bytes < 4 * s.block)
                round_to_bfloat16(w->records[i], w->inputs[i], s.block);
            else
                memcpy(w->records[i], w->inputs[i], sizeof(float) * (size_t)s.block);
        return;
    }
    ROLLED for (int i = 0; i < spans; i++) {
        scales[i] = vf32_mul(largest_magnitudes(w, i * s.span, s.span), vf32_splat(1 / 127.f));
        vf32_store(how[i].factors, vf32_div(vf32_splat(1), scales[i]));
        vf32_store(how[i].nudges, vf32_splat(0));
    }
    if (is_balanced(s))
        ROLLED for (int i = 0; i < spans; i++)
            balance_errors(&how[i], w, i * s.span, s.span);
    ROLLED for (int first = 0; first < s.block; first += s.least_group)
        round_group(sums[first / s.least_group], &how[first / s.span], w, first, s);
    ROLLED for (int digit = 0; digit < s.digits; digit++) {
        UNROLL for (int i = 0; i < spans; i++) {
            store_by_block(w, digit * s.bytes + s.block + 4 * i, scales[i]);
            scales[i] = vf32_mul(scales[i], vf32_splat(1 / 254.f));
        }
        UNROLL for (int i = 0; i < s.tables; i++)
            store_sums(w, sums, digit, s, s.table[i]);
    }
}

enum { GATHER_RUN = 16 };

/* A block's inputs: where they lie, or else gathered in `room` and filled up with zeros. */
HELPER const float *block_inputs(const quant_round_layer *l, const int32_t *order, const float *row, ptrdiff_t first, float *room)
{
    const ptrdiff_t count = lesser(l->block, l->inputs - first);

    if (order) {
        /* Padding comes last in a group, so a run whose last place is filled has none. */
        for (ptrdiff_t i = 0; i < l->block; i += GATHER_RUN) {
            const int32_t *places = order + first + i;

            if (places[GATHER_RUN - 1] >= 0)
                UNROLL for (int k = 0; k < GATHER_RUN; k++)
                    memcpy(room + i + k, row + places[k], sizeof *room);
            else
                ROLLED for (int k = 0; k < GATHER_RUN; k++)
                    room[i + k] = places[k] >= 0 ? row[places[k]] : 0;
        }
    } else if (count < l->block) {
        memset(room, 0, sizeof *room * (size_t)l->block);
        if (count > 0)
            memcpy(room, row + first, sizeof *room * (size_t)count);
    } else {
        return row + first;
    }
    return room;
}

/* A small layer on one row is over in microseconds, and memory would stand idle during the rounding.
 * So this asks for all that the task reads first, and returns where the weights go on. */
HELPER uintptr_t fetch_start(const quant_round_layer *l, const task *t, const float *row)
{
    const ptrdiff_t panel = band_of(t, quant_panels(&l->next)).begin, floats = 48 * CACHE_LINE / 4;
    const float *words = (const float *)quant_block_at(&l->next, t, panel, 0);

    fetch_rows(row, 0, 1, l->inputs);
    PREFETCH(quant_header_at(&l->next, t));
    fetch_rows(constants_at(t, l->next.biases + panel * PANEL_CHANNELS), 0, 1, PANEL_CHANNELS);
    fetch_rows(words, 0, 1, floats);
    return (uintptr_t)words + sizeof *words * (size_t)floats;
}

/* LANES images go together from block to block, so that their records are neighbours. */
INLINE void round_images(const quant_round_layer *l, const task *t, const int32_t *order, range blocks)
{
    const ptrdiff_t image_bytes = l->digits * l->record_bytes, block_bytes = 4 * l->block, skip = t->images < LANES / 2 ? LANES : 2;
    const float *rows = view_at(&l->source, t->spaces, t->image, 0);
    const uintptr_t weights = t->images == 1 && l->next.blocks > 0 ? fetch_start(l, t, rows) : 0;
    char *records = records_at(&l->result, t);
    round_work w;

    w.blocks = 0;
    for (ptrdiff_t first = 0; first < t->images; first += LANES)
        for (ptrdiff_t block = blocks.begin; block < blocks.end; block++) {
            const ptrdiff_t end = lesser(first + LANES, t->images);
            const ptrdiff_t ahead = block + skip < blocks.end ? skip * block_bytes
                                    : end < t->images ? 4 * LANES * l->source.stride + (skip - blocks.end + blocks.begin) * block_bytes
                                                      : 0;

            for (ptrdiff_t i = first; i < end; i++) {
                const float *row = rows + i * l->source.stride;

                w.inputs[w.blocks] = block_inputs(l, order, row, block * l->block, t->scratch + w.blocks * l->block);
                w.ahead[w.blocks] = (weights ? weights : (uintptr_t)row + (uintptr_t)ahead) + (uintptr_t)(block * block_bytes);
                w.records[w.blocks] = records + (block * t->images + i) * image_bytes;
                if (++w.blocks == LANES) {
                    l->round(&w);
                    w.blocks = 0;
                }
            }
        }
    if (w.blocks > 0)
        l->round(&w);
}

/* For records that threads share, a task takes some blocks of all the images. A thread then reads the channels that
 * it wrote itself, if a quantized layer came before. Records in scratch memory serve the thread's next tasks too. */
KERNEL void quant_round_task(const void *layer, const task *t)
{
    const quant_round_layer *l = layer;
    const quant_header *header = (const quant_header *)constants_at(t, l->header);
    const int32_t *order = l->order && header->reordered ? (const int32_t *)constants_at(t, l->order) : NULL;
    const int shared = l->result.space != SCRATCH;
    const range all = {0, l->blocks};

    if ((shared || t->fresh) && !(l->order && header->as_sibling))
        round_images(l, t, order, shared ? band_of(t, l->blocks) : all);
}
