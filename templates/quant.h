/* QuantizedLinear. A task takes a band of panels, and reads their weights from memory once for all its images. */
#pragma once

#include "templates/quant_codes.h"
#include "templates/quant_floats.h"
#include "templates/quant_weights.h"
#include "templates/tile.h"

typedef void quant_function(const void *work);

typedef struct {
    ptrdiff_t rows, most_rows; /* of the fastest tile, and of one that is worth taking to spare another */
    quant_function *multiply[MOST_QUANT_ROWS + 1]; /* by number of rows */
} multiplier_set;

/* How to multiply one kind of records. */
typedef struct {
    ptrdiff_t digits, row_digits; /* of an image: those that are rows of their own, and those that each row merges */
    ptrdiff_t row_bytes, chunk_blocks;
    ptrdiff_t last_places;     /* of a row's last block, before its padding */
    ptrdiff_t images_together; /* as many as stay in the cache */
    ptrdiff_t cached_rows;     /* the records of more do not stay in L2 from one panel to the next, */
    ptrdiff_t panels_in_turn;  /* so then this many panels take each chunk in turn */
    ptrdiff_t packed_rows;     /* up to here each tile decodes the weights for itself */
    ptrdiff_t light_rows;      /* up to here a line of weights takes so little work that a stream keeps ahead */
    multiplier_set packed, unpacked;
    quant_function *unpack;    /* the first tile, which may have no rows */
    ptrdiff_t unpack_rows;
    ptrdiff_t unpacked_chunk;  /* its offset in scratch memory, after the sums */
    const tile_set *tiles;
    int plain; /* the sums are the outputs, if they begin as the biases */
} quant_method;

typedef struct {
    quant_weights weights;
    view records, sibling_records, result;
    const view *operands;
    ptrdiff_t panels_together; /* as many as stay in the cache */
    ptrdiff_t few_images;      /* a task with more takes the second method */
    quant_method methods[2];
    quant_method irregular_methods[2]; /* in their place, if the header says so */
} quant_layer;

/* Short tiles are slow, so the last three share their rows evenly. A group of images then has none of fewer than
 * four rows, whose floats add in another order. */
INLINE ptrdiff_t quant_tile_height(ptrdiff_t tallest, ptrdiff_t rows_left)
{
    if (rows_left <= tallest || rows_left >= 3 * tallest)
        return lesser(rows_left, tallest);
    return rows_left <= 2 * tallest ? ceil_div(rows_left, 2) : ceil_div(rows_left, 3);
}

/* In bytes, from the end of the block or chunk in use. On few rows, wide codes take few instructions a line, so a core with
 * many miss buffers looks far ahead by itself, and more requests than it can hold would be dropped. Their chunks fill L1. */
HELPER uintptr_t fetch_distance(format f, ptrdiff_t rows, int in_chunks)
{
    if (f.bits < 8 || !MANY_MISS_BUFFERS)
        return 7168;
    return rows < 4 || in_chunks ? 3072 : 12288;
}

/* Says what to fetch while one tile takes a whole panel. */
INLINE void aim_stream(quant_work *w, const quant_method *m, format f, ptrdiff_t rows, const float *sums)
{
    w->window_mask = UINTPTR_MAX;
    if (FOLLOWS_STREAMS && rows <= m->light_rows) { /* it asks only for its own sums */
        w->ahead_step = 0;
        w->ahead = (uintptr_t)sums;
    } else if (may_fetch_windows(rows * m->row_digits, f)) { /* each step goes to the next stream, and a round gains a line */
        w->window_mask = (uintptr_t)FETCH_WINDOW - 1;
        w->ahead_step = (FETCH_WINDOW + CACHE_LINE) / FETCH_STREAMS;
        w->ahead = (uintptr_t)w->words / CACHE_LINE * w->ahead_step;
    } else {
        w->ahead_step = CACHE_LINE;
        w->ahead = (uintptr_t)(w->words + f.words * PANEL_CHANNELS) + fetch_distance(f, rows, 0);
    }
}

typedef struct {
    const float *sums;
    float *biases;
    float multiplier;
} quant_totals;

/* Adds up each image's digits, and applies the multiplier and the bias. */
INLINE void quant_fill(tile t, int rows, int channels, const site *at, const void *work, int digits)
{
    const quant_totals w = *(const quant_totals *)work;

    (void)at;
    EACH_CELL {
        const float *sums = w.sums + r * digits * PANEL_CHANNELS + v * LANES;
        vf32 sum = vf32_load(sums);

        UNROLL for (int digit = 1; digit < digits; digit++)
            sum = vf32_add(sum, vf32_load(sums + digit * PANEL_CHANNELS));
        CELL = vf32_fma(sum, vf32_splat(w.multiplier), vf32_load(w.biases + v * LANES));
    }
}

/* Where the sums of one panel go. */
typedef struct {
    int direct; /* the products write them, and `functions` have nothing to do */
    tile_function *const *functions;
    quant_totals totals;
    site at;
    ptrdiff_t images; /* that have yet to be written, from at.pixel on */
} panel_output;

/* A store that misses holds up all later ones, so the lines are requested while their sums are being made. */
INLINE void fetch_outputs(const quant_method *m, const panel_output *o, const float *end)
{
    const float *out = o->at.out;

    for (const float *sums = o->totals.sums; sums < end; sums += m->digits * PANEL_CHANNELS, out += o->at.out_stride)
        UNROLL for (int i = 0; i < PANEL_CHANNELS; i += CACHE_LINE / 4)
            PREFETCH_TO_WRITE((uintptr_t)out + sizeof *out * (size_t)i);
}

HELPER void skip_outputs(const quant_method *m, panel_output *o, ptrdiff_t images)
{
    o->totals.sums += images * m->digits * PANEL_CHANNELS;
    o->at.pixel += images;
    o->at.out += images * o->at.out_stride;
    o->images -= images;
}

/* Writes the images whose sums lie before `end`. Those that fill no tile wait, unless they are the last. */
INLINE void write_outputs(const quant_method *m, panel_output *o, const float *end)
{
    while (o->images > 0) {
        const ptrdiff_t images = o->images >= m->tiles->rows ? m->tiles->rows : 1;

        if (images * m->digits * PANEL_CHANNELS > end - o->totals.sums)
            return;
        o->functions[images](&o->at, &o->totals);
        skip_outputs(m, o, images);
    }
}

/* Unless `output` is null, the tile's outputs follow at once, so that the stores hide behind the next one's arithmetic.
 * No part of `w` is copied from another: a wide load of narrow stores would wait for the last tile to end. */
INLINE void quant_tile(const quant_method *m, quant_function *multiply, quant_work *w, ptrdiff_t rows, float *sums, float *start,
                       panel_output *output)
{
    const int direct = output && output->direct;

    w->before = (sum_rows){start ? start : sums, start ? 0 : PANEL_CHANNELS};
    w->between = sums;
    w->after = (sum_rows){direct ? output->at.out : sums, direct ? output->at.out_stride : PANEL_CHANNELS};
    if (output)
        fetch_outputs(m, output, sums + rows * PANEL_CHANNELS);
    multiply(w);
    if (direct)
        skip_outputs(m, output, rows);
    else if (output)
        write_outputs(m, output, sums + rows * PANEL_CHANNELS);
}

/* All the tiles take the chunk in `w`, and share the fetching of another. Each row's sums begin as `start`,
 * or if that is null, go on from an earlier chunk. `output` is null if another follows. */
INLINE void quant_chunk(const quant_method *m, format f, quant_work *w, ptrdiff_t rows, float *sums, float *start, panel_output *output)
{
    const int unpacking = rows > m->packed_rows;
    const multiplier_set *set = unpacking ? &m->unpacked : &m->packed;
    const ptrdiff_t tallest = rows <= set->rows + set->most_rows ? set->most_rows : set->rows;
    const ptrdiff_t tiles = unpacking ? (m->unpack_rows > 0) + ceil_div(rows - m->unpack_rows, tallest) : ceil_div(rows, tallest);
    const char *records = w->records;

    w->ahead_step = (uintptr_t)ceil_div(CACHE_LINE, tiles);
    const uintptr_t share = (uintptr_t)(w->blocks * block_lines(f)) * w->ahead_step;

    for (ptrdiff_t row = 0, number = 0, height; row < rows; row += height, number++) {
        const int unpacks = unpacking && number == 0;

        height = unpacks ? m->unpack_rows : quant_tile_height(tallest, rows - row);
        w->records = records + row * m->row_bytes;
        quant_tile(m, unpacks ? m->unpack : set->multiply[height], w, height, sums + row * PANEL_CHANNELS, start, output);
        w->ahead += height > 0 ? share : 0;
    }
}

/* Some images of a task, which count from its first, and what their panels have in common. */
typedef struct {
    const quant_layer *l;
    const quant_method *m;
    const task *t;
    const quant_header *header;
    range images;
    ptrdiff_t rows;
    const char *records;
    float *zeros; /* PANEL_CHANNELS of them */
} quant_piece;

INLINE panel_output output_of(const quant_piece *p, ptrdiff_t panel, const float *sums)
{
    const quant_layer *l = p->l;
    const ptrdiff_t channel = panel * PANEL_CHANNELS, left = l->weights.outputs - channel;
    panel_output output = {p->m->plain && p->header->multiplier == 1 && left >= PANEL_CHANNELS, tiles_for(p->m->tiles, left),
                           {sums, constants_at(p->t, l->weights.biases + channel), p->header->multiplier},
                           site_in(p->t, l->operands, &l->result), length_of(p->images)};

    site_move(&output.at, &l->result, p->t->image + p->images.begin, channel);
    return output;
}

HELPER float *first_sums(const quant_piece *p, const panel_output *output) { return output->direct ? output->totals.biases : p->zeros; }

/* One packed tile takes all the rows, in one pass. A panel may then last only some hundred cycles. */
INLINE void quant_streams(const quant_piece *p, quant_work *w, range panels)
{
    const quant_weights *q = &p->l->weights;

    w->words = quant_block_at(q, p->t, panels.begin, 0);
    w->blocks = q->blocks;
    w->records = p->records;
    for (ptrdiff_t panel = panels.begin; panel < panels.end; panel++, w->words += q->blocks * q->f.words * PANEL_CHANNELS) {
        panel_output output = output_of(p, panel, p->t->scratch);

        aim_stream(w, p->m, q->f, p->rows, p->t->scratch);
        quant_tile(p->m, p->m->packed.multiply[p->rows], w, p->rows, p->t->scratch, first_sums(p, &output), &output);
    }
}

/* What to fetch while a panel takes its turn at these blocks. */
HELPER uintptr_t next_turn(const quant_piece *p, range panels, ptrdiff_t panel, range blocks)
{
    const quant_weights *q = &p->l->weights;

    if (p->rows <= p->m->cached_rows)
        return (uintptr_t)quant_block_at(q, p->t, panel, blocks.end) + fetch_distance(q->f, p->rows, 1);
    if (panel + 1 < panels.end)
        return (uintptr_t)quant_block_at(q, p->t, panel + 1, blocks.begin);
    return (uintptr_t)quant_block_at(q, p->t, blocks.end < q->blocks ? panels.begin : panel, blocks.end);
}

/* The panels take each chunk in turn, and keep their sums in scratch memory. */
INLINE void quant_turns(const quant_piece *p, quant_work *w, range panels)
{
    const quant_weights *q = &p->l->weights;

    for (int pass = 0; pass < p->header->passes; pass++)
        for (ptrdiff_t block = 0; block < q->blocks; block += w->blocks) {
            const range blocks = {block, lesser(block + p->m->chunk_blocks, q->blocks)};
            const int first = pass == 0 && block == 0, last = pass == p->header->passes - 1 && blocks.end == q->blocks;

            w->table = &p->header->tables[pass];
            w->blocks = length_of(blocks);
            w->last_places = (unsigned)(blocks.end < q->blocks ? q->f.block : p->m->last_places);
            for (ptrdiff_t panel = panels.begin; panel < panels.end; panel++) {
                float *sums = p->t->scratch + (panel - panels.begin) * p->rows * PANEL_CHANNELS;
                panel_output output = output_of(p, panel, sums);

                w->words = quant_block_at(q, p->t, panel, block);
                w->records = p->records + block * w->record_step;
                w->ahead = next_turn(p, panels, panel, blocks);
                quant_chunk(p->m, q->f, w, p->rows, sums, first ? first_sums(p, &output) : NULL, last ? &output : NULL);
            }
        }
}

INLINE void quant_rectangle(const quant_layer *l, const quant_method *m, const task *t, range panels, range images)
{
    const quant_header *header = quant_header_at(&l->weights, t);
    const ptrdiff_t rows = length_of(images) * m->digits, image_bytes = m->digits * m->row_bytes;
    const ptrdiff_t in_turn = rows > m->cached_rows ? m->panels_in_turn : 1;
    const char *records = records_at(header->as_sibling ? &l->sibling_records : &l->records, t);
    float zeros[PANEL_CHANNELS] = {0};
    const quant_piece piece = {l, m, t, header, images, rows, records + images.begin * image_bytes, zeros};
    quant_work w = {.table = header->tables, .unpacked = t->scratch + m->unpacked_chunk, .record_step = t->images * image_bytes,
                    .window_mask = UINTPTR_MAX};

    if (rows <= lesser(m->packed.most_rows, m->packed_rows) && header->passes == 1)
        quant_streams(&piece, &w, panels);
    else
        for (ptrdiff_t first = panels.begin; first < panels.end; first += in_turn)
            quant_turns(&piece, &w, (range){first, lesser(first + in_turn, panels.end)});
}

KERNEL void quant_task(const void *layer, const task *t)
{
    const quant_layer *l = layer;
    const quant_header *header = quant_header_at(&l->weights, t);
    const quant_method *methods = header->irregular ? l->irregular_methods : l->methods;
    const quant_method *m = &methods[t->images > l->few_images];
    const range band = band_of(t, quant_panels(&l->weights));
    const ptrdiff_t pieces = ceil_div(t->images, m->images_together);

    for (ptrdiff_t first = band.begin; first < band.end; first += l->panels_together)
        for (ptrdiff_t i = 0; i < pieces; i++)
            quant_rectangle(l, m, t, (range){first, lesser(first + l->panels_together, band.end)}, part_of(t->images, i, pieces));
}
