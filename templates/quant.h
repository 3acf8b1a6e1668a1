/* QuantizedLinear. A task takes a band of panels, and reads their weights from memory once for all its images. */
#pragma once

#include "templates/quant_parts.h"
#include "templates/quant_product.h"
#include "templates/quant_weights.h"
#include "templates/tile.h"

typedef void quant_function(const void *work);

typedef struct {
    ptrdiff_t rows, most_rows; /* of the fastest tile, and of one that is worth taking to spare another */
    quant_function *multiply[MOST_QUANT_ROWS + 1]; /* by number of rows */
} multiplier_set;

typedef struct {
    quant_weights weights;
    view records, sibling_records, result;
    const view *operands;
    ptrdiff_t digits, record_bytes, chunk_blocks;
    int cached; /* see templates/quant_parts.h */
    ptrdiff_t panels_together, images_together; /* as many as stay in the cache */
    ptrdiff_t packed_rows;    /* up to here each tile decodes the weights for itself */
    multiplier_set packed, unpacked;
    quant_function *unpack;
    ptrdiff_t unpacked_chunk; /* its offset in scratch memory, after the sums */
    const tile_set *tiles;
} quant_layer;

/* Short tiles are slow, so the last three share their rows evenly. A part of a batch then has none of fewer than
 * four rows, whose floats add in another order. */
INLINE ptrdiff_t quant_tile_height(ptrdiff_t tallest, ptrdiff_t rows_left)
{
    if (rows_left <= tallest || rows_left >= 3 * tallest)
        return lesser(rows_left, tallest);
    return rows_left <= 2 * tallest ? ceil_div(rows_left, 2) : ceil_div(rows_left, 3);
}

/* In bytes, from the end of a block, where its scales lie. Wide codes take few instructions a line, so
 * the processor itself looks far ahead, and more requests than it can hold would be dropped. */
HELPER uintptr_t fetch_distance(format f) { return f.bits >= 8 ? 3072 : 7168; }

/* All the tiles take one chunk of the panel, and share the fetching of the next. */
INLINE void quant_panel(const quant_layer *l, quant_work w, ptrdiff_t rows)
{
    const int unpacking = rows > l->packed_rows;
    const multiplier_set *set = unpacking ? &l->unpacked : &l->packed;
    const ptrdiff_t block_words = l->weights.f.words * PANEL_CHANNELS, blocks = w.blocks;
    const ptrdiff_t tallest = rows <= 2 * set->most_rows ? set->most_rows : set->rows;
    const int in_chunks = rows > tallest || unpacking;
    const char *records = w.records;
    float *sums = w.sums;

    w.ahead_step = in_chunks ? (uintptr_t)ceil_div(CACHE_LINE, ceil_div(rows, tallest)) : CACHE_LINE;
    for (ptrdiff_t block = 0; block < blocks; block += w.blocks, w.words += w.blocks * block_words) {
        w.blocks = in_chunks ? lesser(l->chunk_blocks, blocks - block) : blocks;
        w.ahead = (uintptr_t)(w.words + (in_chunks ? w.blocks : 1) * block_words) + fetch_distance(l->weights.f);
        if (unpacking)
            l->unpack(&w);
        for (ptrdiff_t row = 0, height; row < rows; row += height) {
            height = quant_tile_height(tallest, rows - row);
            w.records = records + block * w.record_step + row * l->record_bytes;
            w.sums = sums + row * PANEL_CHANNELS;
            set->multiply[height](&w);
            w.ahead += (uintptr_t)(w.blocks * block_lines(l->weights.f)) * w.ahead_step;
        }
    }
}

typedef struct {
    const float *sums, *biases;
    float multiplier;
} quant_totals;

/* Adds up each image's digits, and applies the multiplier and the bias. */
INLINE void quant_fill(tile t, int rows, int channels, const site *at, const void *work, int digits)
{
    const quant_totals *w = work;

    (void)at;
    EACH_CELL {
        const float *sums = w->sums + r * digits * PANEL_CHANNELS + v * LANES;
        vf32 sum = vf32_load(sums);

        UNROLL for (int digit = 1; digit < digits; digit++)
            sum = vf32_add(sum, vf32_load(sums + digit * PANEL_CHANNELS));
        CELL = vf32_fma(sum, vf32_splat(w->multiplier), vf32_load(w->biases + v * LANES));
    }
}

INLINE void quant_finish(const quant_layer *l, const task *t, range images, ptrdiff_t channel)
{
    tile_function *const *functions = tiles_for(l->tiles, l->weights.outputs - channel);
    quant_totals totals = {NULL, constants_at(t, l->weights.biases + channel), quant_header_at(&l->weights, t)->multiplier};
    site at = site_in(t, l->operands, &l->result);

    for (ptrdiff_t image = images.begin, rows; image < images.end; image += rows) {
        rows = images.end - image >= l->tiles->rows ? l->tiles->rows : 1;
        totals.sums = t->scratch + (image - images.begin) * l->digits * PANEL_CHANNELS;
        site_move(&at, &l->result, image, channel);
        functions[rows](&at, &totals);
    }
}

/* They are too scattered for the hardware to foresee. */
INLINE void fetch_outputs(const quant_layer *l, const task *t, range images, ptrdiff_t channel)
{
    for (ptrdiff_t image = images.begin; image < images.end; image++)
        UNROLL for (int byte = 0; byte < 4 * PANEL_CHANNELS; byte += CACHE_LINE)
            PREFETCH_TO_WRITE((uintptr_t)view_at(&l->result, t->spaces, image, channel) + (uintptr_t)byte);
}

/* Another core may have written them, and many requests at once hide its distance. */
INLINE void fetch_records(const quant_work *w)
{
    enum { MOST_BYTES = 32 << 10 };

    for (ptrdiff_t byte = 0; byte < lesser(w->blocks * w->record_step, MOST_BYTES); byte += CACHE_LINE)
        PREFETCH((uintptr_t)w->records + (uintptr_t)byte);
}

INLINE void quant_rectangle(const quant_layer *l, const task *t, range panels, range images, range part)
{
    const quant_header *header = quant_header_at(&l->weights, t);
    const ptrdiff_t rows = (images.end - images.begin) * l->digits, image_bytes = l->digits * l->record_bytes;
    quant_work w = {.blocks = l->weights.blocks, .unpacked = t->scratch + l->unpacked_chunk, .sums = t->scratch};

    w.records = (const char *)view_at(header->as_sibling ? &l->sibling_records : &l->records, t->spaces, 0, 0) +
                (part.begin * w.blocks + images.begin - part.begin) * image_bytes;
    w.record_step = (part.end - part.begin) * image_bytes;
    if (t->fresh && t->count > 1 && images.end - images.begin == t->batch)
        fetch_records(&w);
    for (ptrdiff_t number = panels.begin; number < panels.end; number++) {
        w.words = quant_block_at(&l->weights, t, number, 0);
        fetch_outputs(l, t, images, number * PANEL_CHANNELS);
        for (ptrdiff_t i = 0; i < rows * PANEL_VECTORS; i++)
            vf32_store(w.sums + i * LANES, vf32_splat(0));
        for (w.table = header->tables; w.table < header->tables + header->passes; w.table++)
            quant_panel(l, w, rows);
        quant_finish(l, t, images, number * PANEL_CHANNELS);
    }
}

INLINE void quant_part(const quant_layer *l, const task *t, range band, range part)
{
    const ptrdiff_t images = part.end - part.begin, pieces = ceil_div(images, l->images_together);

    for (ptrdiff_t first = band.begin; first < band.end; first += l->panels_together)
        for (ptrdiff_t i = 0; i < pieces; i++) {
            const range panels = {first, lesser(first + l->panels_together, band.end)}, piece = part_of(images, i, pieces);
            const range own = {part.begin + piece.begin, part.begin + piece.end};

            quant_rectangle(l, t, panels, own, part);
        }
}

KERNEL void quant_task(const void *layer, const task *t)
{
    const quant_layer *l = layer;
    const ptrdiff_t parts = batch_parts(t, l->cached);

    for (ptrdiff_t part = 0; part < parts; part++)
        quant_part(l, t, share_of_part(t, part, parts, quant_panels(&l->weights)), part_of(t->batch, part, parts));
}
