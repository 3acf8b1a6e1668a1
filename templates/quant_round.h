/* Prepares the inputs of quantized layers: cuts each row into records of one block, and rounds them.
 *
 * A record has the block's inputs as signed bytes, a float scale for each span of them, and tables of
 * their sums by group. For 16-bit sums, templates/quant_pair_sums.h may add steps, or change the tables.
 * The records of one block follow one another through a group of images.
 *
 * With three digits, the second rounds what the first missed and the third what both did. Together they hold an
 * input to 1 part in 16 million of the largest in its span, or 2 million with steps, and still cost less than float
 * arithmetic. Each is a row of its own to the kernels, unless they are merged: a tile then adds up their products before it
 * scales them, in units of the last digit. With no digits, a record is plain floats, or if it has half the room, their bfloat16. */
#pragma once

#include "templates/fetch.h"
#include "templates/math.h"
#include "templates/quant_pair_sums.h"
#include "templates/quant_weights.h"
#include "templates/shuffle.h"

/* For a format with no zeros by group, it holds each sum times -zero as an integer, where a dot
 * product starts. Otherwise it holds the sum as a float. */
typedef struct {
    int offset, group, zero, shifted;
} sum_table;

enum { MOST_SUM_TABLES = 8 };

typedef struct {
    int block, span, digits;
    int merged;  /* whether the last digit's integer tables include the second digit, and its float tables all three */
    int chained; /* whether two spans share one sum. The first's scale is then relative to the second's, within bounds */
    int bytes, tables;
    step_shape steps;
    int raised;      /* whether the integers in tables have RAISED_BITS added */
    int factored;    /* whether the integers in tables come from centred_start() instead */
    int least_group; /* of any other table */
    sum_table table[MOST_SUM_TABLES];
} record_shape;

/* Blocks are rounded together, and what each span has one of lies in that block's lane. */
typedef struct {
    int blocks;
    const char *inputs;
    uintptr_t ahead; /* as many bytes as the inputs have, to fetch for later */
    char *records;   /* of the first digit */
    ptrdiff_t input_offsets[LANES], record_offsets[LANES];
} round_work;

typedef struct {
    ptrdiff_t image_bytes; /* of the records of one block */
    void (*round)(const void *work);
} round_method;

typedef struct {
    view source, result;
    ptrdiff_t inputs, blocks, block;
    ptrdiff_t header, order; /* as in quant_weights */
    ptrdiff_t few_images[2]; /* by OLDER_CORE; a task with more takes the second method */
    round_method methods[2];
    quant_weights next; /* for records in scratch memory, of the first layer to read them */
} quant_round_layer;

/* `least_group` is a multiple of LEAST_GROUP. A run has the sums of several groups, or of one group's digits. */
enum { LEAST_GROUP = 16, SHORT_RUN = 64, LONGEST_RUN = 128, MOST_RUN_SUMS = SHORT_RUN / LEAST_GROUP };
enum { MOST_DIGITS = 3, MOST_SPANS = 2, MOST_GROUPS = MOST_BLOCK_INPUTS / LEAST_GROUP };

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

INLINE vf32 block_input(const round_work *w, int block, int index)
{
    return vf32_load(w->inputs + w->input_offsets[block] + 4 * index);
}

INLINE void store_by_block(const round_work *work, int offset, vf32 x)
{
    const int blocks = work->blocks;
    char *records = work->records + offset;
    float lanes[LANES];

    vf32_store(lanes, x);
    for (int i = 0; i < blocks; i++)
        memcpy(records + work->record_offsets[i], &lanes[i], sizeof(float));
}

/* By span. A NaN wins, and so reaches the result. */
INLINE void largest_magnitudes(vf32 *largest, const round_work *w, record_shape s)
{
    vf32 by_block[MOST_SPANS][LANES];
    int i = 0;

    do {
        UNROLL for (int k = 0; k < s.block; k += LANES) {
            const vf32 size = vf32_abs(block_input(w, i, k));
            vf32 *most = &by_block[k / s.span][i];

            *most = k % s.span == 0 ? size : vf32_combine(*most, size, BY_MAX_OF_BITS);
        }
    } while (++i < w->blocks);
    ROLLED for (int span = 0; span < s.block / s.span; span++)
        largest[span] = vf32_combine(reduce_blocks(by_block[span], w, BY_MAX_OF_BITS), vf32_splat(1e-30f * (float)greater(s.steps.of_largest, 1)), BY_MAX_OF_BITS);
}

/* Sets the nudges so that the errors of a span about cancel. That turns only the few inputs that are
 * nearest to a tie, and spares weights that share an offset an error that grows with the span. */
INLINE void balance_errors(rounding *how, const round_work *w, int first, int span)
{
    ROLLED for (int attempt = 0; attempt < 2; attempt++) {
        vf32 by_block[LANES];
        int i = 0;

        do {
            vf32 exact = vf32_splat(0);
            vi32 rounded = vi32_splat(0);

            UNROLL for (int k = 0; k < span; k += LANES) {
                const vf32 x = vf32_fma(block_input(w, i, first + k), vf32_splat(how->factors[i]), vf32_splat(how->nudges[i]));

                exact = vf32_add(exact, x);
                rounded = vi32_add(rounded, vi32_round(x));
            }
            by_block[i] = vf32_sub(exact, vf32_convert(rounded));
        } while (++i < w->blocks);
        vf32_store(how->nudges, vf32_mul(reduce_blocks(by_block, w, BY_SUM), vf32_splat(1.f / (float)span)));
    }
    vf32_store(how->nudges, vf32_clip(vf32_load(how->nudges), -0.1f, 0.1f));
}

HELPER int is_balanced(record_shape s) { return s.digits == 1 && s.span > 32 && !s.steps.offset; }

/* The lower digits keep the steps of the first. Their sums fit if each is at most 64. */
HELPER float digit_base(record_shape s) { return s.steps.offset ? DIGIT_BASE / 2 : DIGIT_BASE; }

/* The inputs of a block that one turn of a loop rounds. Fewer would spend more on the loop than on them. */
HELPER int run_inputs(record_shape s) { return s.digits > 1 ? s.least_group : (int)greater(s.least_group, lesser(s.block, SHORT_RUN)); }

/* Turns a run of one block's inputs to the numbers that are rounded. A stage takes the whole run, as its latency is long. */
INLINE void scale_run(vf32 *x, vi32 *steps, const char *inputs, const rounding *how, int block, record_shape s)
{
    const int vectors = run_inputs(s) / LANES;

    UNROLL for (int v = 0; v < vectors; v++) {
        const rounding *own = &how[v * LANES / s.span];
        const vf32 input = vf32_load(inputs + 4 * v * LANES), factor = vf32_splat(own->factors[block]);

        x[v] = is_balanced(s) ? vf32_fma(input, factor, vf32_splat(own->nudges[block])) : vf32_mul(input, factor);
    }
    if (s.steps.offset) {
        UNROLL for (int v = 0; v < vectors; v++)
            steps[v] = v * LANES % s.steps.run == 0 ? choose_steps(x + v, s.steps) : steps[v - 1];
        UNROLL for (int v = 0; v < vectors; v++)
            x[v] = vf32_div(x[v], vf32_convert(steps[v]));
    }
}

/* Writes the codes of a run from `first` on, and gives their sums by group and digit. */
INLINE void round_run(vf32 *sums, const rounding *how, const round_work *w, int first, record_shape s)
{
    const int blocks = w->blocks;
    const char *inputs = w->inputs + 4 * first;
    const uintptr_t ahead = w->ahead + sizeof(float) * (size_t)first;
    char *records = w->records;
    vf32 by_block[MOST_RUN_SUMS][LANES];
    int i = 0;

    do {
        const ptrdiff_t offset = w->input_offsets[i];
        char *record = records + w->record_offsets[i];
        vf32 scaled[LONGEST_RUN / LANES];
        vi32 steps[LONGEST_RUN / LANES], totals[MOST_DIGITS];

        scale_run(scaled, steps, inputs + offset, how, i, s);
        UNROLL for (int k = 0; k < run_inputs(s); k += LANES) {
            vf32 x = scaled[k / LANES];

            PREFETCH(ahead + (uintptr_t)(offset + 4 * k));
            UNROLL for (int digit = 0; digit < s.digits; digit++) {
                vi32 codes = vi32_round(x);

                vi32_store_bytes(record + digit * s.bytes + first + k, codes);
                x = vf32_mul(vf32_sub(x, vf32_convert(codes)), vf32_splat(digit_base(s)));
                if (s.steps.offset)
                    codes = record_steps(record + digit * s.bytes + 4 * (first / s.steps.run), k, steps[k / LANES], codes, s.steps);
                totals[digit] = k % s.least_group == 0 ? codes : vi32_add(totals[digit], codes);
                if ((k + LANES) % s.least_group == 0)
                    by_block[k / s.least_group * s.digits + digit][i] = vf32_from_bits(totals[digit]);
            }
        }
    } while (++i < blocks);
    ROLLED for (int n = 0; n < run_inputs(s) / s.least_group * s.digits; n++)
        sums[n] = vf32_convert(vi32_from_bits(reduce_blocks(by_block[n], w, BY_SUM_OF_BITS)));
}

/* From the sums of the least groups. */
INLINE vf32 group_sum(const vf32 *sums, int group, int digit, record_shape s, sum_table table)
{
    const int parts = table.group / s.least_group;
    vf32 sum = sums[group * parts * s.digits + digit];

    UNROLL for (int part = 1; part < parts; part++)
        sum = vf32_add(sum, sums[(group * parts + part) * s.digits + digit]);
    return sum;
}

INLINE void store_sums(const round_work *w, const vf32 *sums, int digit, record_shape s, sum_table table)
{
    ROLLED for (int g = 0; g < s.block / table.group; g++) {
        vf32 sum = group_sum(sums, g, digit, s, table);

        if (s.merged && digit == 2)
            sum = vf32_fma(group_sum(sums, g, 1, s, table), vf32_splat(DIGIT_BASE), sum);
        if (s.merged && digit == 2 && table.shifted)
            sum = vf32_fma(group_sum(sums, g, 0, s, table), vf32_splat(DIGIT_BASE * DIGIT_BASE), sum);
        if (!table.shifted)
            sum = vf32_from_bits(vi32_add(vi32_round(vf32_mul(sum, vf32_splat((float)-table.zero))), vi32_splat(s.raised ? RAISED_BITS : 0)));
        store_by_block(w, digit * s.bytes + table.offset + 4 * g, sum);
    }
}

INLINE void centre_record(char *record, record_shape s, sum_table table)
{
    uint32_t starts[MOST_BLOCK_INPUTS / 4];

    for (int i = 0; i < s.block / table.group; i++)
        starts[i] = centred_start(record + i * table.group, table.group, table.zero);
    memcpy(record + table.offset, starts, sizeof *starts * (size_t)(s.block / table.group));
}

/* To the nearest, and on a tie to the even one. What would overflow is cut instead, and a NaN stays one. */
INLINE void round_to_bfloat16(char *restrict to, const char *restrict from, int count)
{
    for (int i = 0; i < count; i++) {
        uint32_t bits;

        memcpy(&bits, from + 4 * i, sizeof bits);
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
    vf32 scales[MOST_SPANS], sums[MOST_GROUPS * MOST_DIGITS];
    rounding how[MOST_SPANS];

    if (s.digits == 0) {
        for (int i = 0; i < w->blocks; i++) {
            const char *inputs = w->inputs + w->input_offsets[i];
            char *record = w->records + w->record_offsets[i];

            if (s.bytes < 4 * s.block)
                round_to_bfloat16(record, inputs, s.block);
            else
                memcpy(record, inputs, sizeof(float) * (size_t)s.block);
        }
        return;
    }
    largest_magnitudes(scales, w, s);
    if (s.chained) {
        const vf32 least = vf32_mul(vf32_combine(scales[0], scales[1], BY_MAX_OF_BITS), vf32_splat(0x1p-40f));

        UNROLL for (int i = 0; i < spans; i++)
            scales[i] = vf32_combine(scales[i], least, BY_MAX_OF_BITS);
    }
    ROLLED for (int i = 0; i < spans; i++) {
        scales[i] = vf32_mul(scales[i], vf32_splat(1 / (float)(s.steps.offset ? STEPPED_CODE * s.steps.of_largest : 127)));
        vf32_store(how[i].factors, vf32_div(vf32_splat(1), scales[i]));
        vf32_store(how[i].nudges, vf32_splat(0));
    }
    if (is_balanced(s))
        ROLLED for (int i = 0; i < spans; i++)
            balance_errors(&how[i], w, i * s.span, s.span);
    ROLLED for (int first = 0; first < s.block; first += run_inputs(s))
        round_run(&sums[first / s.least_group * s.digits], &how[first / s.span], w, first, s);
    if (s.chained)
        scales[0] = vf32_div(scales[0], scales[1]);
    ROLLED for (int digit = 0; digit < s.digits; digit++) {
        const int absorbed = s.merged && digit < s.digits - 1;

        UNROLL for (int i = 0; i < spans; i++) {
            if (!absorbed)
                store_by_block(w, digit * s.bytes + s.block + 4 * i, scales[i]);
            if (i > 0 || !s.chained)
                scales[i] = vf32_mul(scales[i], vf32_splat(1 / digit_base(s)));
        }
        UNROLL for (int i = 0; i < s.tables; i++)
            if (s.factored && !s.table[i].shifted)
                for (int block = 0; block < w->blocks; block++)
                    centre_record(w->records + w->record_offsets[block] + digit * s.bytes, s, s.table[i]);
            else if (!absorbed || (digit == 0 && !s.table[i].shifted))
                store_sums(w, sums, digit, s, s.table[i]);
    }
}

/* Copies a block's inputs to `room`, in order, with zeros for padding and for idle inputs. */
HELPER void gather_block(const quant_round_layer *l, const int32_t *order, const float *row, ptrdiff_t first, float *room)
{
    const ptrdiff_t count = lesser(l->block, l->inputs - first);

    if (order) {
        for (ptrdiff_t i = 0; i < l->block; i += LEAST_GROUP) {
            const int32_t *places = order + first + i;
            int32_t signs = 0;

            for (int k = 0; k < LEAST_GROUP; k++)
                signs |= places[k];
            if (signs >= 0)
                UNROLL for (int k = 0; k < LEAST_GROUP; k++)
                    memcpy(room + i + k, row + places[k], sizeof *room);
            else
                ROLLED for (int k = 0; k < LEAST_GROUP; k++)
                    room[i + k] = places[k] >= 0 ? row[places[k]] : 0;
        }
    } else {
        if (count < l->block)
            memset(room, 0, sizeof *room * (size_t)l->block);
        if (count > 0)
            memcpy(room, row + first, sizeof *room * (size_t)count);
    }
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

/* In bytes, from `block` of the images to the inputs that are fetched while it is rounded. After the last blocks
 * come the first of the next images. */
HELPER ptrdiff_t input_distance(const quant_round_layer *l, const task *t, range images, range blocks, ptrdiff_t block, ptrdiff_t together)
{
    const ptrdiff_t skip = greater(together, 2);

    if (block + skip < blocks.end)
        return 4 * skip * l->block;
    return images.end < t->images ? 4 * (LANES * l->source.stride + (skip - length_of(blocks)) * l->block) : 0;
}

/* Up to LANES images go together from block to block, so that their records are neighbours. Fewer take several blocks
 * at once. `images` count from the task's first. */
INLINE void round_images(const quant_round_layer *l, const task *t, const int32_t *order, range images, range blocks)
{
    const round_method *m = &l->methods[t->images > l->few_images[OLDER_CORE]];
    const ptrdiff_t count = length_of(images), together = lesser(LANES / count, length_of(blocks));
    const ptrdiff_t image_bytes = m->image_bytes, block_bytes = 4 * l->block, row_bytes = 4 * l->source.stride;
    const float *rows = view_at(&l->source, t->spaces, t->image + images.begin, 0);
    const uintptr_t weights = t->images == 1 && l->next.blocks > 0 ? fetch_start(l, t, rows) : 0;
    round_work w;

    for (ptrdiff_t block = 0; block < together; block++)
        for (ptrdiff_t i = 0; i < count; i++) {
            w.input_offsets[block * count + i] = i * row_bytes + block * block_bytes;
            w.record_offsets[block * count + i] = (block * t->images + i) * image_bytes;
        }
    for (ptrdiff_t block = blocks.begin; block < blocks.end; block += together) {
        const ptrdiff_t end = lesser(block + together, blocks.end);
        const uintptr_t distance = (uintptr_t)input_distance(l, t, images, blocks, block, together);

        w.blocks = (int)((end - block) * count);
        w.inputs = (const char *)rows + block * block_bytes;
        w.ahead = weights ? weights + (uintptr_t)(block * block_bytes) : (uintptr_t)w.inputs + distance;
        w.records = records_at(&l->result, t) + (block * t->images + images.begin) * image_bytes;
        if (order || end * l->block > l->inputs) { /* then so for all later blocks, and the old offsets can go */
            w.inputs = (const char *)t->scratch;
            for (ptrdiff_t b = block, i = 0; b < end; b++)
                for (ptrdiff_t image = 0; image < count; image++, i++) {
                    gather_block(l, order, rows + image * l->source.stride, b * l->block, t->scratch + i * l->block);
                    w.input_offsets[i] = i * block_bytes;
                }
        }
        m->round(&w);
    }
}

/* For records that threads share, a task takes some blocks of all the images. A thread then reads the channels that
 * it wrote itself, if a quantized layer came before. Records in scratch memory serve the thread's next tasks too. */
KERNEL void quant_round_task(const void *layer, const task *t)
{
    const quant_round_layer *l = layer;
    const quant_header *header = (const quant_header *)constants_at(t, l->header);
    const int32_t *order = l->order && header->reordered ? (const int32_t *)constants_at(t, l->order) : NULL;
    const int shared = l->result.space != SCRATCH;
    const range blocks = shared ? band_of(t, l->blocks) : (range){0, l->blocks};

    if ((shared || t->fresh) && !(l->order && header->as_sibling))
        for (ptrdiff_t first = 0; first < t->images; first += LANES)
            round_images(l, t, order, (range){first, lesser(first + LANES, t->images)}, blocks);
}
