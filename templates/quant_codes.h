/* The tiles of quantized layers that multiply integers, and scale their sums. */
#pragma once

#include "templates/quant_group.h"

/* Where registers are few, a taller tile keeps its float sums in memory. A compiler would rather load the weights for each row. */
#if defined(PAIR_SUMS)
enum { HELD_ROWS = LANES > 8 ? 6 : 3 };
#else
enum { HELD_ROWS = MOST_QUANT_ROWS };
#endif

/* Adds a group to `scaled`, under its weights' scale, and if it is a whole span, under the inputs' too. */
INLINE void multiply_group(vf32 *scaled, int rows, format f, record_map m, group_source from)
{
    vi32 products[MOST_SUMS];
    vf32 scales[PANEL_VECTORS], biases[PANEL_VECTORS];

    EACH_SUM {
        const char *starts = from.records + r * m.bytes + m.starts;

        products[SUM] = m.starts ? vi32_from_bits(record_word(starts - (m.digits - 1) * (m.bytes / m.digits), from.group)) : vi32_splat(0);
        if (m.digits > 1)
            products[LOWER_SUM] = m.starts ? vi32_from_bits(record_word(starts, from.group)) : vi32_splat(0);
    }
    add_products(products, rows, f, m, from);
    UNROLL for (int v = 0; v < PANEL_VECTORS; v++) {
        scales[v] = vf32_from_bits(group_row(f, m, from, f.group / 4, v));
        biases[v] = f.shifted ? vf32_from_bits(group_row(f, m, from, f.group / 4 + 1, v)) : vf32_mul(scales[v], vf32_splat(-RAISED_ZERO));
    }
    UNROLL for (int r = 0; r < rows; r++) {
        const char *record = from.records + r * m.bytes;
        const vf32 inputs = record_word(record + m.sums, from.group), scale = record_word(record + m.scales, m.span == f.group ? from.group : 0);

        UNROLL for (int v = 0; v < PANEL_VECTORS; v++) {
            const vf32 upper = vf32_convert(products[SUM]);
            const vf32 product = m.digits > 1 ? vf32_fma(upper, vf32_splat(DIGIT_BASE * DIGIT_BASE), vf32_convert(products[LOWER_SUM])) : upper;
            vf32 sum = m.raised          ? vf32_fma(vf32_from_bits(products[SUM]), scales[v], biases[v])
                       : m.span > f.group ? vf32_fma(product, scales[v], scaled[SUM])
                                          : vf32_mul(product, scales[v]);

            if (f.shifted)
                sum = vf32_fma(inputs, biases[v], sum);
            if (m.span == f.group)
                sum = vf32_fma(sum, scale, scaled[SUM]);
            SETTLE(sum);
            scaled[SUM] = sum;
            if (m.span == f.group && rows > HELD_ROWS)
                IN_MEMORY(scaled[SUM]);
        }
    }
}

/* Takes so many inputs of a block, from the given group on. The sums are floats, or if they are factored, integers. */
INLINE void multiply_turns(void *sums, int rows, format f, record_map m, group_source *from, int first, int inputs)
{
    const int groups = turn_inputs(rows, f, from->source) / f.group, share = rows * m.bytes / (f.block / f.group);

    ROLLED for (int turn = 0; turn < inputs / f.group / groups; turn++)
        UNROLL for (int i = 0; i < groups; i++) {
            from->group = (first / groups + turn) * groups | i;
            /* Each group fetches its share of the next tile's records. */
            if (from->source == UNPACKED)
                UNROLL for (int byte = 0; byte < share; byte += CACHE_LINE)
                    PREFETCH_FAR((uintptr_t)from->records + (uintptr_t)from->group * (uintptr_t)share + (uintptr_t)(rows * m.bytes + byte));
            if (m.factored)
                add_products(sums, rows, f, m, *from);
            else
                multiply_group(sums, rows, f, m, *from);
            if (from->source != PACKED)
                from->unpacked += unpacked_rows(f) * PANEL_CHANNELS;
        }
}

/* Adds the biases of a span's groups, which end where `from` stands. */
INLINE void add_biases(vf32 *scaled, int rows, format f, record_map m, group_source from, int span)
{
    const int groups = m.span / f.group;

    from.unpacked -= from.source == PACKED ? 0 : groups * unpacked_rows(f) * PANEL_CHANNELS;
    UNROLL for (int i = 0; i < groups; i++) {
        vf32 biases[PANEL_VECTORS];

        from.group = span * groups | i;
        UNROLL for (int v = 0; v < PANEL_VECTORS; v++)
            biases[v] = vf32_from_bits(group_row(f, m, from, f.group / 4 + 1, v));
        EACH_SUM scaled[SUM] = vf32_fma(record_word(from.records + r * m.bytes + m.sums, from.group), biases[v], scaled[SUM]);
        from.unpacked += unpacked_rows(f) * PANEL_CHANNELS;
    }
}

INLINE void add_factored_span(sum_rows before, sum_rows after, int rows, format f, record_map m, group_source *from, int span)
{
    vi32 products[MOST_SUMS];
    vf32 scaled[MOST_SUMS];

    EACH_SUM products[SUM] = vi32_splat(0);
    multiply_turns(products, rows, f, m, from, span * (m.span / f.group), m.span);
    EACH_SUM scaled[SUM] = vf32_mul(vf32_convert(products[SUM]), format_scaling(f, vector_of(from->block, v), 0).unit);
    if (f.shifted)
        add_biases(scaled, rows, f, m, *from, span);
    EACH_SUM {
        const vf32 scale = record_word(from->records + r * m.bytes + m.scales, span);

        vf32_store(SUM_IN(after), vf32_fma(scaled[SUM], scale, vf32_load(SUM_IN(before))));
    }
}

/* Adds the products of one block to the sums. Unless it is factored, a record's first scale may be relative to its second. */
INLINE void add_spans(sum_rows before, sum_rows after, int rows, format f, record_map m, group_source *from)
{
    /* A long turn is of use only if the compiler knows its place in the block. */
    const int spans = f.block / m.span, together = turn_inputs(rows, f, from->source) == m.span ? spans : 1;
    int rounds = spans / together;
    vf32 scaled[MOST_SUMS];

    EACH_SUM scaled[SUM] = vf32_splat(0);
    if (rounds > 1)
        OPAQUE(rounds);
    for (int n = 0; n < rounds; n++)
        UNROLL for (int k = 0; k < together; k++) {
            const int span = (n * together + k) & (spans - 1);

            if (m.factored) {
                add_factored_span(before, after, rows, f, m, from, span);
                before = after;
            } else {
                multiply_turns(scaled, rows, f, m, from, span * (m.span / f.group), m.span);
                EACH_SUM scaled[SUM] = vf32_mul(scaled[SUM], record_word(from->records + r * m.bytes + m.scales, span));
            }
        }
    if (!m.factored)
        EACH_SUM vf32_store(SUM_IN(after), vf32_add(scaled[SUM], vf32_load(SUM_IN(before))));
}

/* Reads the lines of a block's head in order. The decoders do not, and a gap would end the stream. */
INLINE void touch_head(block_ref b, format f)
{
    UNROLL for (int i = 0; i < f.head * PANEL_CHANNELS; i += CACHE_LINE / 4)
        (void)*(const volatile uint32_t *)(b.words + i);
}

/* Where each span is one group, the sums stay in registers. Otherwise those hold one block's. */
INLINE void multiply_codes(const void *work, int rows, format f, record_map m, weight_source source)
{
    const quant_work w = *(const quant_work *)work;
    const int whole = m.span == f.group;
    uintptr_t ahead;
    group_source from = {source, 0, {NULL, NULL, 0, 0, 0}, w.unpacked, NULL, &ahead, w.ahead_step, window_mask_of(&w, rows * m.digits, f, source)};
    sum_rows sums = w.before;
    vf32 scaled[MOST_SUMS];

    if (whole)
        EACH_SUM scaled[SUM] = vf32_load(SUM_IN(sums));
    for (ptrdiff_t block = 0; block < w.blocks; block++) {
        const sum_rows next = block + 1 < w.blocks ? (sum_rows){w.between, PANEL_CHANNELS} : w.after;

        from.block = block_at(&w, f, block, 0);
        from.records = w.records + block * w.record_step;
        ahead = w.ahead + (uintptr_t)(block * block_lines(f)) * w.ahead_step; /* turns round their shares up */
        if (FOLLOWS_STREAMS && source != UNPACKED)
            touch_head(from.block, f);
        if (whole)
            multiply_turns(scaled, rows, f, m, &from, 0, f.block);
        else
            add_spans(sums, next, rows, f, m, &from);
        sums = next;
    }
    if (whole)
        EACH_SUM vf32_store(SUM_IN(w.after), scaled[SUM]);
}

INLINE void unpack_codes(const void *work, format f)
{
    const quant_work w = *(const quant_work *)work;

    for (ptrdiff_t i = 0; i < w.blocks * PANEL_VECTORS; i++) {
        float *to = w.unpacked + i / PANEL_VECTORS * (f.block / f.group) * unpacked_rows(f) * PANEL_CHANNELS + i % PANEL_VECTORS * LANES;

        UNROLL for (int g = 0; g < f.block / f.group; g++) {
            const block_ref b = block_at(&w, f, i / PANEL_VECTORS, (int)(i % PANEL_VECTORS));
            vi32 rows[8];

            /* Eight rows are decoded before any is stored, so that they can share loads and lookups. */
            UNROLL for (int first = 0; first < unpacked_rows(f); first += 8) {
                const int count = (int)lesser(8, unpacked_rows(f) - first);

                UNROLL for (int row = 0; row < count; row++)
                    rows[row] = decode_row(f, b, g, first + row);
                UNROLL for (int row = 0; row < count; row++, to += PANEL_CHANNELS)
                    vi32_store(to, rows[row]);
            }
        }
    }
}
