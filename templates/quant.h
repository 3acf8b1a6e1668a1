/* QuantizedLinear. A task takes a band of panels, and reads their weights from memory once for all its images.
 * Few rows take each panel as one stream. More take it in chunks that fit L1. */
#pragma once

#include "templates/quant_tiles.h"
#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    view records, sibling_records, result;
    const view *operands;
    ptrdiff_t panels_together; /* as many as stay in the cache */
    ptrdiff_t few_images[2];   /* by OLDER_CORE; a task with more takes the second method */
    quant_method methods[2];
    quant_method irregular_methods[2]; /* in their place, if the header says so */
} quant_layer;

/* In bytes, from the end of the block or chunk in use. On few rows, wide codes take few instructions a line, so a core with
 * many miss buffers looks far ahead by itself, and more requests than it can hold would be dropped. Their chunks fill L1. */
HELPER uintptr_t fetch_distance(format f, ptrdiff_t rows, int in_chunks)
{
    if (FETCHES_NEAR)
        return 2048;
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
    } else if (may_fetch_windows(rows * m->row_digits, f) && !OLDER_CORE) { /* Zen 1 is faster with one stream */
        /* Each step goes to the next stream, and a round gains a line. */
        const int lightest = f.bits >= 8 * rows * m->row_digits; /* these gain from twice the streams */

        w->window_mask = ((uintptr_t)FETCH_STREAMS * STREAM_BYTES << lightest) - 1;
        w->ahead_step = STREAM_BYTES + (CACHE_LINE / FETCH_STREAMS >> lightest);
        w->ahead = (uintptr_t)w->words / CACHE_LINE * w->ahead_step;
    } else {
        w->ahead_step = CACHE_LINE;
        w->ahead = (uintptr_t)(w->words + f.words * PANEL_CHANNELS) + fetch_distance(f, rows, 0);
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
    ptrdiff_t direct_panels; /* the sums of this many, from the layer's first, are their outputs */
    const char *records;
    float *zeros; /* PANEL_CHANNELS of them */
} quant_piece;

HELPER int is_direct(const quant_piece *p, ptrdiff_t panel) { return panel < p->direct_panels; }
HELPER float *biases_of(const quant_piece *p, ptrdiff_t panel) { return constants_at(p->t, p->l->weights.biases + panel * PANEL_CHANNELS); }
HELPER float *first_sums(const quant_piece *p, ptrdiff_t panel) { return is_direct(p, panel) ? biases_of(p, panel) : p->zeros; }

INLINE panel_output output_of(const quant_piece *p, ptrdiff_t panel, const float *sums)
{
    const quant_layer *l = p->l;
    const ptrdiff_t channel = panel * PANEL_CHANNELS;
    panel_output output = {is_direct(p, panel), tiles_for(p->m->tiles, l->weights.outputs - channel),
                           {sums, biases_of(p, panel), p->header->multiplier}, site_in(p->t, l->operands, &l->result), length_of(p->images)};

    site_move(&output.at, &l->result, p->t->image + p->images.begin, channel);
    return output;
}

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
        quant_tile(p->m, p->m->packed.multiply[p->rows], w, p->rows, p->t->scratch, first_sums(p, panel), &output);
    }
}

/* All the tiles take the chunk in `w`. Each row's sums begin as `start`, or if that is null, go on from an earlier chunk.
 * `output` is null if another follows. */
INLINE void quant_chunk(const quant_piece *p, tile_column column, quant_work *w, float *sums, float *start, panel_output *output)
{
    const quant_method *m = p->m;
    const ptrdiff_t rows = p->rows;
    const uintptr_t share = (uintptr_t)(w->blocks * block_lines(p->l->weights.f)) * column.ahead_step;
    const char *records = w->records;

    w->ahead_step = column.ahead_step;
    for (ptrdiff_t row = 0, number = 0, height; row < rows; row += height, number++) {
        const int unpacks = rows > m->packed_rows && number == 0;

        height = unpacks ? m->unpack_rows : quant_tile_height(column.tallest, rows - row);
        w->records = records + row * m->row_bytes;
        quant_tile(m, unpacks ? m->unpack : column.set->multiply[height], w, height, sums + row * PANEL_CHANNELS, start, output);
        w->ahead += height > 0 ? share : 0;
    }
}

/* What to fetch while one of the `panels` takes its turn at these blocks. */
HELPER uintptr_t next_turn(const quant_piece *p, range panels, ptrdiff_t panel, range blocks)
{
    const quant_weights *q = &p->l->weights;

    if (length_of(panels) == 1)
        return (uintptr_t)quant_block_at(q, p->t, panel, blocks.end) + fetch_distance(q->f, p->rows, 1);
    if (panel + 1 < panels.end)
        return (uintptr_t)quant_block_at(q, p->t, panel + 1, blocks.begin);
    return (uintptr_t)quant_block_at(q, p->t, blocks.end < q->blocks ? panels.begin : panel, blocks.end);
}

/* The panels take each chunk in turn, and keep their sums in scratch memory. */
INLINE void quant_turns(const quant_piece *p, tile_column column, quant_work *w, range panels, ptrdiff_t chunk_blocks)
{
    const quant_weights *q = &p->l->weights;

    for (int pass = 0; pass < p->header->passes; pass++)
        for (ptrdiff_t block = 0; block < q->blocks; block += chunk_blocks) {
            const range blocks = {block, lesser(block + chunk_blocks, q->blocks)};
            const int first = pass == 0 && block == 0, last = pass == p->header->passes - 1 && blocks.end == q->blocks;

            w->table = &p->header->tables[pass];
            w->blocks = length_of(blocks);
            w->last_places = (unsigned)(blocks.end < q->blocks ? q->f.block : p->m->last_places);
            for (ptrdiff_t panel = panels.begin; panel < panels.end; panel++) {
                float *sums = p->t->scratch + (panel - panels.begin) * p->rows * PANEL_CHANNELS;
                panel_output output;

                if (last)
                    output = output_of(p, panel, sums);
                w->words = quant_block_at(q, p->t, panel, block);
                w->records = p->records + block * w->record_step;
                w->ahead = next_turn(p, panels, panel, blocks);
                quant_chunk(p, column, w, sums, first ? first_sums(p, panel) : NULL, last ? &output : NULL);
            }
        }
}

INLINE void quant_chunks(const quant_piece *p, quant_work *w, range panels)
{
    const tile_column column = column_for(p->m, p->rows);
    const ptrdiff_t cached_blocks = p->m->cached_records / p->rows;
    const ptrdiff_t in_turn = cached_blocks < p->l->weights.blocks ? p->m->panels_in_turn : 1;
    /* The panels' sums and weights take the other half. */
    const ptrdiff_t chunk_blocks = in_turn > 1 ? lesser(p->m->chunk_blocks, cached_blocks / 2 + 1) : p->m->chunk_blocks;

    for (ptrdiff_t first = panels.begin; first < panels.end; first += in_turn)
        quant_turns(p, column, w, (range){first, lesser(first + in_turn, panels.end)}, chunk_blocks);
}

INLINE void quant_rectangle(const quant_layer *l, const quant_method *m, const task *t, range panels, range images)
{
    const quant_header *header = quant_header_at(&l->weights, t);
    const ptrdiff_t rows = length_of(images) * m->digits, image_bytes = m->digits * m->row_bytes;
    const ptrdiff_t direct_panels = m->plain && header->multiplier == 1 ? l->weights.outputs / PANEL_CHANNELS : 0;
    const char *records = records_at(header->as_sibling ? &l->sibling_records : &l->records, t);
    float zeros[PANEL_CHANNELS] = {0};
    const quant_piece piece = {l, m, t, header, images, rows, direct_panels, records + images.begin * image_bytes, zeros};
    quant_work w = {.table = header->tables, .unpacked = t->scratch + m->unpacked_chunk, .record_step = t->images * image_bytes,
                    .window_mask = UINTPTR_MAX};

    if (rows <= lesser(m->packed.most_rows, m->packed_rows) && header->passes == 1)
        quant_streams(&piece, &w, panels);
    else
        quant_chunks(&piece, &w, panels);
}

KERNEL void quant_task(const void *layer, const task *t)
{
    const quant_layer *l = layer;
    const quant_header *header = quant_header_at(&l->weights, t);
    const quant_method *methods = header->irregular ? l->irregular_methods : l->methods;
    const quant_method *m = &methods[t->images > l->few_images[OLDER_CORE]];
    const range band = band_of(t, quant_panels(&l->weights));
    const ptrdiff_t pieces = ceil_div(t->images, m->images_together);

    for (ptrdiff_t first = band.begin; first < band.end; first += l->panels_together)
        for (ptrdiff_t i = 0; i < pieces; i++)
            quant_rectangle(l, m, t, (range){first, lesser(first + l->panels_together, band.end)}, part_of(t->images, i, pieces));
}
