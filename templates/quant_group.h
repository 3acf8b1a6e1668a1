/* The integer products of one group of weights with a tile's rounded inputs. Each lane takes four inputs at once. */
#pragma once

#include "templates/quant_work.h"

/* Where a layer finds things in the records of templates/quant_round.h. An offset is 0 if it needs no such thing. */
typedef struct {
    int span, bytes;  /* the second is from row to row */
    int digits;       /* of a row: 1, or 3 if they are merged. The offsets below are then in its last record */
    int scales;       /* of the spans */
    int starts, sums; /* the tables of integers and of floats */
    int steps;        /* of templates/quant_pair_sums.h */
    int raised;       /* whether starts have RAISED_BITS added */
    int factored; /* whether sums stay integers through a span, and take their groups' factors as they widen. Starts are
                   * then centred_start()'s */
} record_map;

/* All three merged digits would overflow one sum, so the lower two share another. */
#define LOWER_SUM (rows * PANEL_VECTORS + SUM)

/* One group of a block. */
typedef struct {
    weight_source source;
    int group;
    block_ref block;
    float *unpacked;
    const char *records;
    uintptr_t *ahead, ahead_step, window_mask; /* as in quant_work */
} group_source;

/* An unpacked group has a row for each quad, one for its scales, and perhaps one for its biases. */
HELPER int unpacked_rows(format f) { return f.group / 4 + 1 + f.shifted; }

/* The inputs that a tile takes in one turn of its loop. A processor cannot fetch the instructions of a long
 * block as fast as it can run them. But few rows of narrow codes are bound by decoding, which a longer turn simplifies. */
HELPER int turn_inputs(int rows, format f, weight_source source)
{
    if (source == UNPACKED)
        return f.group;
    return f.block <= 64 ? f.block : rows <= (LANES > 8 ? 2 : 1) && f.bits < 4 ? 128 : (int)greater(f.group, 32);
}

INLINE block_ref vector_of(block_ref b, int v)
{
    b.words += v * LANES;
    return b;
}

/* A bias is what the sum of the inputs is worth. */
INLINE vi32 decode_row(format f, block_ref b, int group, int row)
{
    const int quads = f.group / 4;

    /* The mask and the OR let the compiler find a quad's place where it does not know the group. */
    if (row < quads)
        return format_codes(f, b, (group & 15) * quads | row);
    const scaling s = format_scaling(f, b, group);
    return vi32_from_bits(row == quads ? s.scale : vf32_sub(vf32_splat(0), vf32_fma(s.scale, s.zero, s.offset)));
}

/* The same for factored sums. Their row of scales has the factor, in both halves of each lane. */
INLINE vi32 decode_factored_row(format f, block_ref b, int group, int row)
{
    const scaling s = format_scaling(f, b, group);

    if (row < f.group / 4)
        return decode_row(f, b, group, row);
#if defined(PAIR_SUMS)
    if (row == f.group / 4)
        return vi32_repeat_half(s.factor);
#endif
    return vi32_from_bits(vf32_sub(vf32_splat(0), s.offset));
}

/* Vector v of some rows of a group, as they are unpacked. After a store, the compiler would load their words again. */
INLINE void group_rows(vi32 *rows, int count, format f, record_map m, group_source from, int first, int v)
{
    const block_ref b = vector_of(from.block, v);

    UNROLL for (int i = 0; i < count; i++)
        rows[i] = from.source == UNPACKED ? vi32_load(from.unpacked + (first + i) * PANEL_CHANNELS + v * LANES)
                  : m.factored            ? decode_factored_row(f, b, from.group, first + i)
                                          : decode_row(f, b, from.group, first + i);
    if (from.source == UNPACKING)
        UNROLL for (int i = 0; i < count; i++)
            vi32_store(from.unpacked + (first + i) * PANEL_CHANNELS + v * LANES, rows[i]);
}

INLINE vi32 group_row(format f, record_map m, group_source from, int row, int v)
{
    vi32 found;

    group_rows(&found, 1, f, m, from, row, v);
    return found;
}

/* Asks for one quad's share of later weights. Many requests at once would fill their queue, and
 * stall the arithmetic. */
INLINE void fetch_share(int rows, format f, group_source from, int quad)
{
    /* A loop does not know its place in the block. */
    const int quads = turn_inputs(rows, f, from.source) / 4, lines = (int)ceil_div(block_lines(f) * 4 * quads, f.block);
    /* Clang forgets what it has loaded at a prefetch, so none comes among the quads that share a lookup. */
    const int run = from.source == UNPACKED ? 1 : f.lookup_quads;

    quad += from.group * f.group / 4 % quads;
    if (quad % run != 0)
        return;
    UNROLL for (int line = quad * lines / quads; line < (quad + run) * lines / quads; line++) {
        fetch_weights(from.block.words, *from.ahead, from.window_mask);
        *from.ahead += from.ahead_step;
        OPAQUE(*from.ahead);
    }
}

HELPER int is_centred(record_map m) { return m.factored && m.starts; }

/* A run is the quads that one `dot` can hold. */
INLINE int run_quads(format f, record_map m)
{
    const int quads = f.group / 4, limit = is_centred(m) ? quads : dot_limit(f.most);

    return limit >= quads ? quads : limit >= 16 ? 16 : limit >= 8 ? 8 : limit >= 4 ? 4 : 1;
}

/* These take the number of the run in its block. */
#if defined(PAIR_SUMS)
/* In both halves, what turns a multiple of `odd` into the same one of `other`, modulo 2^16. */
INLINE vi32 odd_quotient(int other, int odd)
{
    uint32_t inverse = (uint32_t)odd; /* right in three bits, which each of Newton's steps doubles */

    UNROLL for (int i = 0; i < 3; i++)
        inverse *= 2 - (uint32_t)odd * inverse;
    return vi32_splat((int32_t)((inverse * (uint32_t)other & 0xffff) * 0x10001));
}

/* A start is -zero times the sum of the inputs. A flagged group's is that for a zero which is lower by `lift`. */
INLINE dot begin_run(vi32 product, format f, record_map m, const char *record, int run, vi32 flags, int lift)
{
    if (!is_centred(m))
        return dot_begin(product, f.most);

    const vi32 start = vi32_from_bits(record_word(record + m.starts, run));
    return dot_from(lift ? vi32_if_negative(flags, vi32_mul_halves(start, odd_quotient(f.zero - lift, f.zero)), start) : start);
}

INLINE vi32 end_run(vi32 product, dot d, format f, record_map m, const char *record, int run, vi32 factors, int digit)
{
    typedef uint32_t wide_sums __attribute__((vector_size(sizeof product)));
    const vi32 steps = m.steps ? vi32_from_bits(record_word(record + m.steps, run)) : vi32_splat(0x10001 * (digit == 1 ? DIGIT_BASE : 1));
    wide_sums sum = (wide_sums)dot_end_times(product, d, !m.factored ? steps : m.steps ? vi32_mul_halves(factors, steps) : factors);

    (void)f;
    if (m.digits == 1 || digit > 0) /* the upper of two sums may wait, which leaves the decoder its registers */
        SETTLE_SUMS(sum);
    return (vi32)sum;
}
#else
INLINE dot begin_run(vi32 product, format f, record_map m, const char *record, int run, vi32 flags, int lift)
{
    (void)m, (void)record, (void)run, (void)flags, (void)lift;
    return dot_begin(product, f.most);
}

INLINE vi32 end_run(vi32 product, dot d, format f, record_map m, const char *record, int run, vi32 factors, int digit)
{
    (void)m, (void)record, (void)run, (void)factors, (void)digit;
    return dot_end(product, d, f.most);
}
#endif

/* Takes vectors `begin` to `end` of the panel. */
INLINE void add_runs(vi32 *products, int rows, format f, record_map m, group_source from, int begin, int end)
{
    const int quads = f.group / 4, length = run_quads(f, m);
    /* For a few rows, it is cheaper to start their sums from a lower zero than to lift the codes. */
    const int start_lift = is_centred(m) && from.source == PACKED && rows <= 2 ? f.lift : 0;
    const int together = from.source == UNPACKING && f.bits == 3 ? 2 : 1; /* quads whose word is dear to make again */
    vi32 codes[PANEL_VECTORS][2], factors[PANEL_VECTORS];
    dot dots[MOST_SUMS];

    f.lift -= start_lift;
    UNROLL for (int quad = 0; quad < quads; quad++) {
        const int8_t *inputs = (const int8_t *)from.records + (ptrdiff_t)from.group * f.group + 4 * quad;
        const int run = from.group * (quads / length) + quad / length;

        if (begin == 0)
            fetch_share(rows, f, from, quad);
        if (quad % together == 0)
            UNROLL for (int v = begin; v < end; v++)
                group_rows(codes[v], together, f, m, from, quad, v);
        if (quad + 1 == length)
            UNROLL for (int v = begin; v < end; v++)
                factors[v] = m.factored ? group_row(f, m, from, quads, v) : vi32_splat(0);
        UNROLL for (int n = 0; n < rows * m.digits; n++)
            UNROLL for (int v = begin; v < end; v++) {
                const int r = n / m.digits, digit = n % m.digits;
                const char *record = from.records + r * m.bytes;
                vi32 *product = &products[digit > 0 ? LOWER_SUM : SUM];
                dot *d = &dots[n * PANEL_VECTORS + v];

                if (quad % length == 0)
                    *d = begin_run(*product, f, m, record, run, format_scaling(f, vector_of(from.block, v), from.group).flag, start_lift);
                *d = dot_add(*d, codes[v][quad % together], inputs + n * (m.bytes / m.digits), f.most);
                if ((quad + 1) % length == 0)
                    *product = end_run(*product, *d, f, m, record, run, factors[v], digit);
            }
    }
}

INLINE void add_products(vi32 *products, int rows, format f, record_map m, group_source from)
{
    const int vectors = f.spelled && from.source == PACKED ? 1 : PANEL_VECTORS; /* such a decoder takes most registers */

    UNROLL for (int v = 0; v < PANEL_VECTORS; v += vectors) {
        if (v > 0)
            OPAQUE(from.records); /* or the inputs would wait on the stack */
        add_runs(products, rows, f, m, from, v, v + vectors);
    }
}
