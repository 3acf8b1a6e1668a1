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
    const float *sums, *biases;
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

/* All the tiles take one chunk of the panel, and share the fetching of the next. Each row's sums begin as `start`,
 * or if that is null, go on from an earlier pass. `output` is null if another follows. */
INLINE void quant_chunks(const quant_method *m, format f, quant_work w, ptrdiff_t rows, float *start, panel_output *output)
{
    const int unpacking = rows > m->packed_rows;
    const multiplier_set *set = unpacking ? &m->unpacked : &m->packed;
    const ptrdiff_t block_words = f.words * PANEL_CHANNELS, blocks = w.blocks;
    const ptrdiff_t tallest = rows <= set->rows + set->most_rows ? set->most_rows : set->rows;
    const ptrdiff_t tiles = unpacking ? (m->unpack_rows > 0) + ceil_div(rows - m->unpack_rows, tallest) : ceil_div(rows, tallest);
    const char *records = w.records;
    float *sums = w.between;

    w.window_mask = UINTPTR_MAX;
    w.ahead_step = (uintptr_t)ceil_div(CACHE_LINE, tiles);
    for (ptrdiff_t block = 0; block < blocks; block += w.blocks, w.words += w.blocks * block_words) {
        w.blocks = lesser(m->chunk_blocks, blocks - block);
        w.last_places = (unsigned)(block + w.blocks < blocks ? f.block : m->last_places);
        w.ahead = (uintptr_t)(w.words + w.blocks * block_words) + fetch_distance(f, rows, 1);
        const uintptr_t share = (uintptr_t)(w.blocks * block_lines(f)) * w.ahead_step;

        for (ptrdiff_t row = 0, number = 0, height; row < rows; row += height, number++) {
            const int unpacks = unpacking && number == 0;

            height = unpacks ? m->unpack_rows : quant_tile_height(tallest, rows - row);
            w.records = records + block * w.record_step + row * m->row_bytes;
            quant_tile(m, unpacks ? m->unpack : set->multiply[height], &w, height, sums + row * PANEL_CHANNELS, block == 0 ? start : NULL,
                       block + w.blocks == blocks ? output : NULL);
            w.ahead += height > 0 ? share : 0;
        }
    }
}

/* `images` count from the task's first. `one_tile` says that a packed tile takes them all, in one pass. A panel may then
 * last only some hundred cycles, so little is worked out for each. */
INLINE void quant_rectangle(const quant_layer *l, const quant_method *m, const task *t, range panels, range images, int one_tile)
{
    const quant_header *header = quant_header_at(&l->weights, t);
    const ptrdiff_t rows = length_of(images) * m->digits, image_bytes = m->digits * m->row_bytes;
    const ptrdiff_t panel_words = l->weights.blocks * l->weights.f.words * PANEL_CHANNELS;
    const int plain = m->plain && header->multiplier == 1, passes = one_tile ? 1 : header->passes;
    quant_work w = {.words = quant_block_at(&l->weights, t, panels.begin, 0), .blocks = l->weights.blocks,
                    .unpacked = t->scratch + m->unpacked_chunk, .between = t->scratch};
    float zeros[PANEL_CHANNELS] = {0};

    w.records = records_at(header->as_sibling ? &l->sibling_records : &l->records, t) + images.begin * image_bytes;
    w.record_step = t->images * image_bytes;
    for (ptrdiff_t number = panels.begin; number < panels.end; number++, w.words += panel_words) {
        const ptrdiff_t channel = number * PANEL_CHANNELS, left = l->weights.outputs - channel;
        const int direct = plain && left >= PANEL_CHANNELS;
        float *biases = constants_at(t, l->weights.biases + channel), *start = direct ? biases : zeros;
        panel_output output = {direct, tiles_for(m->tiles, left), {t->scratch, biases, header->multiplier},
                               site_in(t, l->operands, &l->result), length_of(images)};

        site_move(&output.at, &l->result, t->image + images.begin, channel);
        for (int pass = 0; pass < passes; pass++) {
            w.table = &header->tables[pass];
            if (one_tile) {
                aim_stream(&w, m, l->weights.f, rows, t->scratch);
                quant_tile(m, m->packed.multiply[rows], &w, rows, t->scratch, start, &output);
            } else {
                quant_chunks(m, l->weights.f, w, rows, pass == 0 ? start : NULL, pass == passes - 1 ? &output : NULL);
            }
        }
    }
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
        for (ptrdiff_t i = 0; i < pieces; i++) {
            const range panels = {first, lesser(first + l->panels_together, band.end)};
            const range images = part_of(t->images, i, pieces);

            if (length_of(images) * m->digits <= lesser(m->packed.most_rows, m->packed_rows) && header->passes == 1)
                quant_rectangle(l, m, t, panels, images, 1);
            else
                quant_rectangle(l, m, t, panels, images, 0);
        }
}
