/* The inner loops of quantized layers. They know no format.
 *
 * Outputs lie across the lanes and four inputs within each, so nothing is summed across lanes. A
 * few rows decode the weights in registers. More rows first unpack a chunk of the panel for all. */
#pragma once

#include "templates/formats/dispatch.h"

enum { PANEL_VECTORS = 2, PANEL_CHANNELS = PANEL_VECTORS * LANES, MOST_QUANT_ROWS = 12 };

/* Where a layer finds things in the records of templates/quant_round.h. */
typedef struct {
    int span, bytes, sums;
} record_map;

typedef struct {
    const uint32_t *words; /* of the first block */
    const code_table *table;
    ptrdiff_t blocks;
    float *unpacked;
    const char *records;
    ptrdiff_t record_step; /* bytes from one block's records to the next's */
    float *sums;           /* PANEL_CHANNELS for each row */
    uintptr_t ahead;       /* weights to fetch for later: an address, and cache lines for each block */
    ptrdiff_t ahead_lines;
} quant_work;

#define EACH_SUM UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)

/* The weights of a span: one vector of outputs to decode, or else a whole panel that is unpacked. */
typedef struct {
    int is_unpacked;
    block_ref block;
    const float *unpacked;
} span_source;

/* An unpacked group has a row for each quad, one for its scales, and perhaps one for its biases. */
HELPER int unpacked_rows(format f) { return f.group / 4 + 1 + f.shifted; }

/* What a group adds for each unit of the sum of its inputs is the negative of this. */
INLINE vf32 scaling_bias(scaling s) { return vf32_fma(s.scale, s.zero, s.offset); }

/* Row `row` of a group, as it is unpacked. */
INLINE vi32 span_row(format f, span_source from, int span, int group, int row, int v)
{
    const int quads = f.group / 4, in_block = span + group;

    if (from.is_unpacked)
        return vi32_load(from.unpacked + (group * unpacked_rows(f) + row) * PANEL_CHANNELS + v * LANES);
    if (row < quads)
        return format_codes(f, from.block, in_block * quads + row);
    const scaling s = format_scaling(f, from.block, in_block);
    return vi32_from_bits(row == quads ? s.scale : vf32_sub(vf32_splat(0), scaling_bias(s)));
}

INLINE vf32 record_word(const char *record, int offset, int index)
{
    int32_t word;

    memcpy(&word, record + offset + 4 * index, sizeof word);
    return vf32_from_bits(vi32_splat(word));
}

/* The integer dot products of group `first` + `g` of the block. */
INLINE void multiply_group(vi32 *products, int rows, int vectors, format f, record_map m, span_source from,
                           const char *records, int first, int g)
{
    const int quads = f.group / 4, limit = dot_limit(f.most);
    const int run = limit >= quads ? quads : limit >= 8 ? 8 : limit >= 4 ? 4 : limit >= 2 ? 2 : 1;

    EACH_SUM products[r * vectors + v] =
        f.shifted ? vi32_splat(0) : vi32_from_bits(record_word(records + r * m.bytes, m.sums, first + g));
    UNROLL for (int start = 0; start < quads; start += run) {
        dot dots[MOST_QUANT_ROWS * PANEL_VECTORS];

        EACH_SUM dots[r * vectors + v] = dot_begin(products[r * vectors + v], f.most);
        UNROLL for (int i = 0; i < run; i++) {
            const int8_t *inputs = (const int8_t *)records + (first + g) * f.group + 4 * (start + i);
            vi32 codes[PANEL_VECTORS];

            UNROLL for (int v = 0; v < vectors; v++)
                codes[v] = span_row(f, from, first, g, start + i, v);
            EACH_SUM dots[r * vectors + v] = dot_add(dots[r * vectors + v], codes[v], inputs + r * m.bytes, f.most);
        }
        EACH_SUM products[r * vectors + v] = dot_end(products[r * vectors + v], dots[r * vectors + v], f.most);
    }
}

/* Adds one span to the sums: each group under its weights' scale, and all under the inputs' scale. */
INLINE void multiply_span(float *sums, int rows, int vectors, format f, record_map m, span_source from,
                          const char *records, int span)
{
    const int groups = m.span / f.group, first = span * groups;
    vf32 scaled[MOST_QUANT_ROWS * PANEL_VECTORS];

    UNROLL for (int g = 0; g < groups; g++) {
        vi32 products[MOST_QUANT_ROWS * PANEL_VECTORS];
        vf32 scales[PANEL_VECTORS], biases[PANEL_VECTORS];

        multiply_group(products, rows, vectors, f, m, from, records, first, g);
        UNROLL for (int v = 0; v < vectors; v++) {
            scales[v] = vf32_from_bits(span_row(f, from, first, g, f.group / 4, v));
            biases[v] = f.shifted ? vf32_from_bits(span_row(f, from, first, g, f.group / 4 + 1, v)) : scales[v];
        }
        EACH_SUM {
            const vf32 product = vf32_convert(products[r * vectors + v]);
            vf32 sum = g ? vf32_fma(product, scales[v], scaled[r * vectors + v]) : vf32_mul(product, scales[v]);
            float *total = sums + r * PANEL_CHANNELS + v * LANES;

            if (f.shifted)
                sum = vf32_fma(record_word(records + r * m.bytes, m.sums, first + g), biases[v], sum);
            IN_ORDER(sum);
            scaled[r * vectors + v] = sum;
            if (g == groups - 1)
                vf32_store(total, vf32_fma(sum, record_word(records + r * m.bytes, f.block, span), vf32_load(total)));
        }
    }
}

INLINE span_source packed_source(const quant_work *w, format f, ptrdiff_t block, int v)
{
    const span_source from = {0, {w->words + (block * PANEL_VECTORS + v) * f.words * LANES, w->table, 0}, NULL};
    return from;
}

/* Asks for the weights that lie `distance` bytes past a block. */
INLINE void fetch_past(block_ref b, format f, int distance)
{
    UNROLL for (int bytes = 0; bytes < 4 * LANES * f.words; bytes += CACHE_LINE)
        PREFETCH((uintptr_t)b.words + (uintptr_t)(distance + bytes));
}

INLINE void multiply_packed(const void *work, int rows, format f, record_map m)
{
    const quant_work w = *(const quant_work *)work;

    for (ptrdiff_t block = 0; block < w.blocks; block++)
        ROLLED for (int v = 0; v < PANEL_VECTORS; v++) {
            const span_source from = packed_source(&w, f, block, v);

            fetch_past(from.block, f, 4096);
            UNROLL for (int span = 0; span < f.block / m.span; span++)
                multiply_span(w.sums + v * LANES, rows, 1, f, m, from, w.records + block * w.record_step, span);
        }
}

INLINE void unpack_codes(const void *work, format f)
{
    const quant_work w = *(const quant_work *)work;

    for (ptrdiff_t block = 0; block < w.blocks; block++)
        ROLLED for (int v = 0; v < PANEL_VECTORS; v++) {
            const span_source from = packed_source(&w, f, block, v);
            float *to = w.unpacked + block * (f.block / f.group) * unpacked_rows(f) * PANEL_CHANNELS + v * LANES;

            UNROLL for (int g = 0; g < f.block / f.group; g++) {
                vi32 rows[8];

                /* Eight rows are decoded before any is stored, so that they can share loads and lookups. */
                UNROLL for (int first = 0; first < unpacked_rows(f); first += 8) {
                    const int count = (int)lesser(8, unpacked_rows(f) - first);

                    UNROLL for (int i = 0; i < count; i++)
                        rows[i] = span_row(f, from, 0, g, first + i, 0);
                    UNROLL for (int i = 0; i < count; i++)
                        vi32_store(to + (g * unpacked_rows(f) + first + i) * PANEL_CHANNELS, rows[i]);
                }
            }
        }
}

HELPER uintptr_t fetch_lines(uintptr_t ahead, ptrdiff_t lines)
{
    ROLLED for (; lines > 0; lines--, ahead += CACHE_LINE)
        PREFETCH_L2(ahead);
    return ahead;
}

INLINE void multiply_codes(const void *work, int rows, format f, record_map m)
{
    quant_work w = *(const quant_work *)work;
    span_source from = {1, {NULL, NULL, 0}, w.unpacked};

    for (; w.blocks > 0; w.blocks--, w.records += w.record_step) {
        w.ahead = fetch_lines(w.ahead, w.ahead_lines);
        ROLLED for (int span = 0; span < f.block / m.span; span++) {
            multiply_span(w.sums, rows, PANEL_VECTORS, f, m, from, w.records, span);
            from.unpacked += m.span / f.group * unpacked_rows(f) * PANEL_CHANNELS;
        }
    }
}

/* Unpacks to a row of floats for each input. */
INLINE void unpack_floats(const void *work, format f)
{
    const quant_work w = *(const quant_work *)work;

    for (ptrdiff_t block = 0; block < w.blocks; block++)
        ROLLED for (int v = 0; v < PANEL_VECTORS; v++) {
            const block_ref b = packed_source(&w, f, block, v).block;
            float *to = w.unpacked + block * f.block * PANEL_CHANNELS + v * LANES;

            ROLLED for (int run = 0; run < f.block / 32; run++) {
                scaling s = format_scaling(f, b, 32 * run / f.group);
                vi32 codes[8];

                UNROLL for (int quad = 0; quad < 8; quad++)
                    codes[quad] = format_codes(f, b, 8 * run + quad);
                UNROLL for (int i = 0; i < 32; i++) {
                    if (i > 0 && i % f.group == 0)
                        s = format_scaling(f, b, (32 * run + i) / f.group);
                    vf32_store(to + (32 * run + i) * PANEL_CHANNELS, format_weight(f, codes[i / 4], i % 4, s));
                }
            }
        }
}

/* A short tile has too few sums to keep the multipliers busy, so it keeps several of each. */
INLINE void multiply_floats(const void *work, int rows, int block)
{
    const int vectors = PANEL_VECTORS, copies = rows == 1 ? 4 : rows < 4 ? 2 : 1, size = rows * vectors;
    quant_work w = *(const quant_work *)work;
    vf32 sums[MOST_QUANT_ROWS * PANEL_VECTORS];

    UNROLL for (int i = 0; i < copies * size; i++)
        sums[i] = i < size ? vf32_load(w.sums + i * LANES) : vf32_splat(0);
    for (; w.blocks > 0; w.blocks--, w.records += w.record_step) {
        const float *inputs = (const float *)w.records;

        w.ahead = fetch_lines(w.ahead, w.ahead_lines);
        ROLLED for (int k = 0; k < block; k += copies)
            UNROLL for (int c = 0; c < copies; c++, w.unpacked += PANEL_CHANNELS)
                EACH_SUM sums[c * size + r * vectors + v] = vf32_fma(
                    vf32_splat(inputs[r * block + k + c]), vf32_load(w.unpacked + v * LANES), sums[c * size + r * vectors + v]);
    }
    UNROLL for (int i = size; i < copies * size; i++)
        sums[i % size] = vf32_add(sums[i % size], sums[i]);
    UNROLL for (int i = 0; i < size; i++)
        vf32_store(w.sums + i * LANES, sums[i]);
}
