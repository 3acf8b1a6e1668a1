/* Chooses and runs the tiles of a quantized layer, and writes their outputs. */
#pragma once

#include "templates/quant_codes.h"
#include "templates/quant_floats.h"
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
    ptrdiff_t cached_records;  /* rows times blocks that stay in L2 from one panel to the next */
    ptrdiff_t panels_in_turn;  /* where there are more, so many panels take each chunk in turn */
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

/* The tiles that cover so many rows. */
typedef struct {
    const multiplier_set *set;
    ptrdiff_t tallest;
    uintptr_t ahead_step; /* with which they share the fetching of one chunk while they take another */
} tile_column;

HELPER tile_column column_for(const quant_method *m, ptrdiff_t rows)
{
    const int unpacking = rows > m->packed_rows;
    const multiplier_set *set = unpacking ? &m->unpacked : &m->packed;
    const ptrdiff_t tallest = rows <= set->rows + set->most_rows ? set->most_rows : set->rows;
    const ptrdiff_t tiles = unpacking ? (m->unpack_rows > 0) + ceil_div(rows - m->unpack_rows, tallest) : ceil_div(rows, tallest);

    return (tile_column){set, tallest, (uintptr_t)ceil_div(CACHE_LINE, tiles)};
}

/* Short tiles are slow, so the last three share their rows evenly. A group of images then has none of fewer than
 * four rows, whose floats add in another order. */
INLINE ptrdiff_t quant_tile_height(ptrdiff_t tallest, ptrdiff_t rows_left)
{
    if (rows_left <= tallest || rows_left >= 3 * tallest)
        return lesser(rows_left, tallest);
    return rows_left <= 2 * tallest ? ceil_div(rows_left, 2) : ceil_div(rows_left, 3);
}
