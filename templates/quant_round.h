/* Prepares the inputs of quantized layers: cuts each row into records of one block, and rounds them.
 *
 * A record has the block's inputs as signed bytes, a float scale for each span of them, and tables of
 * their sums by group. The records of one block follow one another through the batch.
 *
 * With three digits, the second rounds what the first missed and the third what both did. Each is a
 * row of its own to the kernels. Together they hold an input to 1 part in 16 million of the largest in
 * its span, and still cost less than float arithmetic. With no digits, a record is plain floats. */
#pragma once

#include "templates/math.h"
#include "templates/quant_weights.h"
#include "templates/shuffle.h"

/* For a format with no zeros by group, it holds each sum times -zero as an integer, where a dot
 * product starts. Otherwise it holds the sum as a float. */
typedef struct {
    int offset, group, zero, shifted;
} sum_table;

typedef struct {
    int block, span, digits, bytes, tables;
    sum_table table[8];
} record_shape;

typedef struct {
    const float *inputs;
    char *record; /* of the first digit */
} round_work;

typedef struct {
    view source, result;
    ptrdiff_t inputs, blocks, block, record_bytes, digits;
    ptrdiff_t header, order; /* as in quant_weights */
    void (*round)(const void *work);
} quant_round_layer;

/* Compares as integers, so that a NaN wins and reaches the result. */
INLINE vf32 largest_magnitude(const vf32 *x, int vectors)
{
    vi32 largest = vi32_from_bits(vf32_splat(1e-30f));

    UNROLL for (int v = 0; v < vectors; v++)
        largest = vi32_max(largest, vi32_and(vi32_from_bits(x[v]), vi32_splat(INT32_MAX)));
    UNROLL for (int distance = 1; distance < LANES; distance *= 2)
        largest = vi32_max(largest, vi32_from_bits(vf32_exchange(vf32_from_bits(largest), distance)));
    return vf32_from_bits(largest);
}

/* What to add before rounding so that the errors of a span about cancel. It turns only the few inputs
 * that are nearest to a tie, and spares weights that share an offset an error that grows with the span. */
INLINE vf32 balancing_nudge(const vf32 *x, int vectors)
{
    vf32 nudge = vf32_splat(0);

    ROLLED for (int attempt = 0; attempt < 2; attempt++) {
        vf32 error = vf32_splat(0);

        UNROLL for (int v = 0; v < vectors; v++)
            error = vf32_add(error, vf32_sub(x[v], vf32_convert(vi32_round(vf32_add(x[v], nudge)))));
        nudge = vf32_fma(vf32_sum_across(error), vf32_splat(1.f / (float)(vectors * LANES)), nudge);
    }
    return vf32_max(vf32_min(nudge, vf32_splat(0.1f)), vf32_splat(-0.1f));
}

INLINE void round_sums(char *record, const vf32 *rounded, int span, int index, sum_table table)
{
    UNROLL for (int g = 0; g < span / table.group; g++) {
        vf32 sum = rounded[g * table.group / LANES];

        UNROLL for (int v = 1; v < table.group / LANES; v++)
            sum = vf32_add(sum, rounded[g * table.group / LANES + v]);
        sum = vf32_sum_across(sum);
        if (!table.shifted)
            sum = vf32_from_bits(vi32_round(vf32_mul(sum, vf32_splat((float)-table.zero))));
        vf32_store_first(record + table.offset + 4 * (index * span / table.group + g), sum, 1);
    }
}

INLINE void round_block(const void *work, record_shape s)
{
    const round_work *w = work;
    const int balanced = s.digits == 1 && s.span > 32;

    if (s.digits == 0) {
        memcpy(w->record, w->inputs, sizeof(float) * (size_t)s.block);
        return;
    }
    ROLLED for (int index = 0; index < s.block / s.span; index++) {
        vf32 x[128 / LANES], rounded[128 / LANES];

        UNROLL for (int v = 0; v < s.span / LANES; v++)
            x[v] = vf32_load(w->inputs + index * s.span + v * LANES);
        const vf32 largest = largest_magnitude(x, s.span / LANES);
        vf32 scale = vf32_mul(largest, vf32_splat(1 / 127.f)), factor = vf32_div(vf32_splat(1), scale);

        ROLLED for (int digit = 0; digit < s.digits; digit++) {
            char *record = w->record + digit * s.bytes;

            UNROLL for (int v = 0; v < s.span / LANES; v++)
                x[v] = vf32_mul(x[v], factor);
            const vf32 nudge = balanced ? balancing_nudge(x, s.span / LANES) : vf32_splat(0);

            UNROLL for (int v = 0; v < s.span / LANES; v++) {
                const vi32 codes = vi32_round(balanced ? vf32_add(x[v], nudge) : x[v]);

                vi32_store_bytes(record + index * s.span + v * LANES, codes);
                rounded[v] = vf32_convert(codes);
                x[v] = vf32_sub(x[v], rounded[v]);
            }
            vf32_store_first(record + s.block + 4 * index, scale, 1);
            UNROLL for (int i = 0; i < s.tables; i++)
                round_sums(record, rounded, s.span, index, s.table[i]);
            factor = vf32_splat(254);
            scale = vf32_mul(scale, vf32_splat(1 / 254.f));
        }
    }
}

/* The batch sets the number of tasks, but each takes some blocks of all its images. A thread then reads
 * the channels that it wrote itself, if a quantized layer came before. */
KERNEL void quant_round_task(const void *layer, const task *t)
{
    const quant_round_layer *l = layer;
    const quant_header *header = (const quant_header *)constants_at(t, l->header);
    const int32_t *order = l->order && header->reordered ? (const int32_t *)constants_at(t, l->order) : NULL;
    const range blocks = {(t->image * t->bands + t->band * t->images) * l->blocks / (t->batch * t->bands),
                          (t->image * t->bands + (t->band + 1) * t->images) * l->blocks / (t->batch * t->bands)};
    float gathered[MOST_BLOCK_INPUTS];

    if (blocks.begin == blocks.end || (l->order && header->as_sibling))
        return;
    for (ptrdiff_t image = 0; image < t->batch; image++)
        for (ptrdiff_t block = blocks.begin; block < blocks.end; block++) {
            const float *row = view_at(&l->source, t->spaces, image, 0);
            const ptrdiff_t first = block * l->block;
            round_work w = {gathered, (char *)view_at(&l->result, t->spaces, 0, 0) +
                                          (block * t->batch + image) * l->digits * l->record_bytes};

            if (!order && first + l->block <= l->inputs)
                w.inputs = row + first;
            else
                for (ptrdiff_t i = 0; i < l->block; i++) {
                    const ptrdiff_t k = order ? order[first + i] : first + i;
                    gathered[i] = k >= 0 && k < l->inputs ? row[k] : 0;
                }
            l->round(&w);
        }
}
