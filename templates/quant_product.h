/* The inner loops of quantized layers. They know no format.
 *
 * Outputs lie across the lanes and four inputs within each, so nothing is summed across lanes. Tiles
 * decode the weights in registers, or where that would cost many of them too much, share an unpacked chunk. */
#pragma once

#include "templates/fetch.h"
#include "templates/formats/dispatch.h"

enum { MOST_QUANT_ROWS = 12 };

/* Where a layer finds things in the records of templates/quant_round.h. An offset is 0 if it needs no such thing. */
typedef struct {
    int span, bytes;
    int starts, sums; /* the tables of integers and of floats */
    int flips;
} record_map;

/* PANEL_CHANNELS sums for each row of a tile. */
typedef struct {
    float *first;
    ptrdiff_t stride;
} sum_rows;

/* A tile adds its products to `before`, and leaves the result in `after`. It may use `between` on the way.
 * On Zen 5 each store takes a cycle from the multipliers, so sums are neither cleared nor copied. */
typedef struct {
    const uint32_t *words; /* of the first block */
    const code_table *table;
    ptrdiff_t blocks;
    float *unpacked;
    const char *records;
    ptrdiff_t record_step; /* bytes from one block's records to the next's */
    sum_rows before, after;
    float *between; /* with a stride of PANEL_CHANNELS */
    uintptr_t ahead, ahead_step; /* weights to fetch for later: an address, and bytes for each line that is used */
} quant_work;

/* These speak of `rows`, and of row r and vector v. */
#define EACH_SUM UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < PANEL_VECTORS; v++)
#define SUM (r * PANEL_VECTORS + v)
#define SUM_IN(place) ((place).first + r * (place).stride + v * LANES)

enum { MOST_SUMS = MOST_QUANT_ROWS * PANEL_VECTORS };

/* Weights lie in blocks that have yet to be decoded, or else unpacked. A tile may unpack them as it reads them.
 * Packed BF16 weights may also meet inputs of their kind, two at a time. */
typedef enum { PACKED, UNPACKING, UNPACKED, IN_PAIRS } weight_source;

/* One group of a block. */
typedef struct {
    weight_source source;
    int group;
    block_ref block;
    float *unpacked;
    const char *records;
    uintptr_t *ahead, ahead_step; /* as in quant_work */
} group_source;

/* An unpacked group has a row for each quad, one for its scales, and perhaps one for its biases. */
HELPER int unpacked_rows(format f) { return f.group / 4 + 1 + f.shifted; }

HELPER int block_lines(format f) { return (4 * PANEL_CHANNELS * f.words + CACHE_LINE - 1) / CACHE_LINE; }

/* The inputs that a tile takes in one turn of its loop. A processor cannot fetch the instructions of a long
 * block as fast as it can run them. But few rows of narrow codes are bound by decoding, which a longer turn simplifies. */
HELPER int turn_inputs(int rows, format f, weight_source source)
{
    if (source == UNPACKED)
        return f.group;
    return f.block <= 64 ? f.block : rows <= (LANES > 8 ? 2 : 1) && f.bits < 4 ? 128 : (int)greater(f.group, 32);
}

/* Reads the lines of a block's head in order. The decoders do not, and a gap would end the stream. */
INLINE void touch_head(block_ref b, format f)
{
    UNROLL for (int i = 0; i < f.head * PANEL_CHANNELS; i += CACHE_LINE / 4)
        (void)*(const volatile uint32_t *)(b.words + i);
}

INLINE block_ref block_at(const quant_work *w, format f, ptrdiff_t block, int v)
{
    const block_ref b = {w->words + block * f.words * PANEL_CHANNELS + v * LANES, w->table, 0, 0, 0};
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

/* Vector v of a row of a group, as it is unpacked. */
INLINE vi32 group_row(format f, group_source from, int row, int v)
{
    if (from.source == UNPACKED)
        return vi32_load(from.unpacked + row * PANEL_CHANNELS + v * LANES);
    from.block.words += v * LANES;

    const vi32 decoded = decode_row(f, from.block, from.group, row);
    if (from.source == UNPACKING)
        vi32_store(from.unpacked + row * PANEL_CHANNELS + v * LANES, decoded);
    return decoded;
}

INLINE vf32 record_word(const char *words, ptrdiff_t index)
{
    int32_t word;

    memcpy(&word, words + 4 * index, sizeof word);
    return vf32_from_bits(vi32_splat(word));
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
        PREFETCH_FAR(*from.ahead);
        *from.ahead += from.ahead_step;
        OPAQUE(*from.ahead);
    }
}

INLINE dot add_quad(dot d, vi32 codes, const char *inputs, format f, record_map m)
{
    if (m.flips)
        codes = vi32_xor(codes, vi32_from_bits(record_word(inputs + m.flips, 0)));
    return dot_add(d, codes, (const int8_t *)inputs, f.most);
}

/* A run is the quads that one `dot` can hold. Where it is short, a sum takes a whole run before the next begins, so
 * that dots and products do not both fill the registers. */
INLINE void integer_products(vi32 *products, int rows, format f, record_map m, group_source from)
{
    const int quads = f.group / 4, limit = dot_limit(f.most);
    const int run = limit >= quads ? quads : limit >= 8 ? 8 : limit >= 4 ? 4 : limit >= 2 ? 2 : 1, together = run <= 2 ? run : 1;
    dot dots[MOST_SUMS];

    EACH_SUM products[SUM] = m.starts ? vi32_from_bits(record_word(from.records + r * m.bytes + m.starts, from.group)) : vi32_splat(0);
    UNROLL for (int first = 0; first < quads; first += together) {
        const char *inputs = from.records + (ptrdiff_t)from.group * f.group + 4 * first;
        vi32 codes[2][PANEL_VECTORS];

        if (first % run == 0)
            EACH_SUM dots[SUM] = dot_begin(products[SUM], f.most);
        UNROLL for (int i = 0; i < together; i++) {
            fetch_share(rows, f, from, first + i);
            UNROLL for (int v = 0; v < PANEL_VECTORS; v++)
                codes[i][v] = group_row(f, from, first + i, v);
        }
        EACH_SUM {
            UNROLL for (int i = 0; i < together; i++)
                dots[SUM] = add_quad(dots[SUM], codes[i][v], inputs + 4 * i + r * m.bytes, f, m);
            if ((first + together) % run == 0)
                products[SUM] = dot_end(products[SUM], dots[SUM], f.most);
        }
    }
}

/* Adds a group to `scaled`, under its weights' scale, and if it is a whole span, under the inputs' too. */
INLINE void multiply_group(vf32 *scaled, int rows, format f, record_map m, group_source from)
{
    vi32 products[MOST_SUMS];
    vf32 scales[PANEL_VECTORS], biases[PANEL_VECTORS];

    integer_products(products, rows, f, m, from);
    UNROLL for (int v = 0; v < PANEL_VECTORS; v++) {
        scales[v] = vf32_from_bits(group_row(f, from, f.group / 4, v));
        biases[v] = f.shifted ? vf32_from_bits(group_row(f, from, f.group / 4 + 1, v)) : scales[v];
    }
    EACH_SUM {
        const char *record = from.records + r * m.bytes;
        const vf32 product = vf32_convert(products[SUM]);
        vf32 sum = m.span > f.group ? vf32_fma(product, scales[v], scaled[SUM]) : vf32_mul(product, scales[v]);

        if (f.shifted)
            sum = vf32_fma(record_word(record + m.sums, from.group), biases[v], sum);
        if (m.span == f.group)
            sum = vf32_fma(sum, record_word(record + f.block, from.group), scaled[SUM]);
        SETTLE(sum);
        scaled[SUM] = sum;
    }
}

/* Takes so many inputs of a block, from the given group on. */
INLINE void multiply_turns(vf32 *scaled, int rows, format f, record_map m, group_source *from, int first, int inputs)
{
    const int groups = turn_inputs(rows, f, from->source) / f.group, share = rows * m.bytes / (f.block / f.group);

    ROLLED for (int turn = 0; turn < inputs / f.group / groups; turn++)
        UNROLL for (int i = 0; i < groups; i++) {
            from->group = (first / groups + turn) * groups | i;
            /* Each group fetches its share of the next tile's records. */
            if (from->source == UNPACKED)
                UNROLL for (int byte = 0; byte < share; byte += CACHE_LINE)
                    PREFETCH((uintptr_t)from->records + (uintptr_t)from->group * (uintptr_t)share + (uintptr_t)(rows * m.bytes + byte));
            multiply_group(scaled, rows, f, m, *from);
            if (from->source != PACKED)
                from->unpacked += unpacked_rows(f) * PANEL_CHANNELS;
        }
}

/* Leaves the products of one block in `scaled`, which begins as 0. A record's first scale may be relative to its second. */
INLINE void multiply_spans(vf32 *scaled, int rows, format f, record_map m, group_source *from)
{
    /* A long turn is of use only if the compiler knows its place in the block. */
    const int spans = f.block / m.span, together = turn_inputs(rows, f, from->source) == m.span ? spans : 1;
    int rounds = spans / together;

    if (rounds > 1)
        OPAQUE(rounds);
    for (int n = 0; n < rounds; n++)
        UNROLL for (int k = 0; k < together; k++) {
            const int span = (n * together + k) & (spans - 1);

            multiply_turns(scaled, rows, f, m, from, span * (m.span / f.group), m.span);
            EACH_SUM scaled[SUM] = vf32_mul(scaled[SUM], record_word(from->records + r * m.bytes + f.block, span));
        }
}

/* Where each span is one group, the sums stay in registers. Otherwise those hold one block's. */
INLINE void multiply_codes(const void *work, int rows, format f, record_map m, weight_source source)
{
    const quant_work w = *(const quant_work *)work;
    const int whole = m.span == f.group;
    uintptr_t ahead;
    group_source from = {source, 0, {NULL, NULL, 0, 0, 0}, w.unpacked, NULL, &ahead, w.ahead_step};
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
        if (whole) {
            multiply_turns(scaled, rows, f, m, &from, 0, f.block);
        } else {
            EACH_SUM scaled[SUM] = vf32_splat(0);
            multiply_spans(scaled, rows, f, m, &from);
            EACH_SUM vf32_store(SUM_IN(next), vf32_add(scaled[SUM], vf32_load(SUM_IN(sums))));
            sums = next;
        }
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

/* Unpacks to a row of floats for each input. */
INLINE void unpack_floats(const void *work, format f)
{
    const quant_work w = *(const quant_work *)work;

    for (ptrdiff_t block = 0; block < w.blocks; block++)
        ROLLED for (int v = 0; v < PANEL_VECTORS; v++) {
            const block_ref b = block_at(&w, f, block, v);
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

/* Adds the product of input i and its weight to `sum`, or those of a pair. */
INLINE vf32 add_float_product(vf32 sum, format f, weight_source source, block_ref b, const float *unpacked, const char *record, int i)
{
#if defined(BFLOAT16_DOTS)
    if (source == IN_PAIRS)
        return vf32_dot_bfloat16(sum, block_word(b, i / 2), vi32_from_bits(record_word(record, i / 2)));
#endif
    return vf32_fma(record_word(record, i), source == PACKED ? format_scaling(f, b, i).scale : vf32_load(unpacked), sum);
}

/* A short tile has too few sums to keep the multipliers busy, so it keeps several of each. */
INLINE void multiply_floats(const void *work, int rows, format f, weight_source source)
{
    const int copies = rows == 1 ? 4 : rows < 4 ? 2 : 1, size = rows * PANEL_VECTORS;
    const int together = source == IN_PAIRS ? 2 : 1, input_bytes = 4 / together, run = source == UNPACKED ? copies : 4 * together;
    const quant_work w = *(const quant_work *)work;
    const uintptr_t step = w.ahead_step;
    uintptr_t ahead = w.ahead;
    vf32 sums[MOST_SUMS];

    EACH_SUM sums[SUM] = vf32_load(SUM_IN(w.before));
    UNROLL for (int i = size; i < copies * size; i++)
        sums[i] = vf32_splat(0);
    for (ptrdiff_t block = 0; block < w.blocks; block++, ahead += (uintptr_t)block_lines(f) * step)
        ROLLED for (unsigned first = 0; first < (unsigned)f.block; first += (unsigned)run) {
            const char *records = w.records + block * w.record_step;
            const float *unpacked = w.unpacked + (block * f.block + first) * PANEL_CHANNELS;

            UNROLL for (int i = 0; i < (int)ceil_div(block_lines(f) * run, f.block); i++)
                PREFETCH_FAR(ahead + (first * (unsigned)block_lines(f) / (unsigned)f.block + (unsigned)i) * step);
            /* Each run fetches its share of the next tile's records. */
            UNROLL for (int byte = 0; byte < rows * run * input_bytes; byte += CACHE_LINE)
                PREFETCH_L2((uintptr_t)records + (uintptr_t)(rows * (f.block + (int)first) * input_bytes + byte));
            /* The mask and the OR let the compiler find an input's place in its word. */
            UNROLL for (int i = 0; i < run; i += together)
                EACH_SUM {
                    vf32 *sum = &sums[i / together % copies * size + SUM];

                    *sum = add_float_product(*sum, f, source, block_at(&w, f, block, v), unpacked + i * PANEL_CHANNELS + v * LANES,
                                             records + r * f.block * input_bytes, (int)(first & -(unsigned)run) | i);
                }
        }
    UNROLL for (int i = size; i < copies * size; i++)
        sums[i % size] = vf32_add(sums[i % size], sums[i]);
    EACH_SUM vf32_store(SUM_IN(w.after), sums[SUM]);
}
