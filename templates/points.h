/* The middle of Winograd's algorithm. Cells of pixels have been transformed to points,
 * and at each point the cells' channels meet a matrix of transformed weights. */
#pragma once

#include "templates/scaled_blocks.h"
#include "templates/product.h"

typedef struct {
    ptrdiff_t inputs, products;           /* offsets */
    ptrdiff_t input_pitch, product_pitch; /* floats from point to point */
} point_buffers;

typedef struct {
    ptrdiff_t count, cells, channels, outputs, weights;
    ptrdiff_t line;                       /* no tile crosses a multiple of this many cells */
    ptrdiff_t chunk;                      /* channels that all the tiles take before the next */
    ptrdiff_t cell_floats;                /* of inputs at one point */
    point_buffers of_strip, of_image;     /* in scratch memory, and in that which phases share */
    ptrdiff_t windows;                    /* in scratch memory */
    scaled_blocks scaled;
    const tile_set *tiles;
} point_layer;

typedef struct {
    range tiles, cells;
    float *inputs, *products;
    ptrdiff_t input_pitch, product_pitch;
    int has_all_panels; /* or else their products take turns in one buffer */
    const float **windows;
    ptrdiff_t *starts;
} point_strip;

HELPER float *point_inputs(const point_layer *l, const point_strip *s, ptrdiff_t cell)
{
    return s->inputs + (cell - s->cells.begin) * l->cell_floats;
}

/* Those of the panel that begins at `channel`: at each point, a row for each cell. */
HELPER float *point_products(const point_layer *l, const point_strip *s, ptrdiff_t channel)
{
    return s->products + (s->has_all_panels ? channel / l->tiles->channels * l->count * s->product_pitch : 0);
}

HELPER ptrdiff_t point_row_floats(const point_layer *l, ptrdiff_t channel)
{
    return round_up(lesser(l->tiles->channels, l->outputs - channel), LANES);
}

HELPER point_strip point_strip_of(const point_layer *l, const task *t)
{
    const ptrdiff_t tiles_in_line = ceil_div(l->line, l->tiles->rows);
    const point_buffers *buffers = t->phase ? &l->of_image : &l->of_strip;
    float *memory = t->phase ? t->shared : t->scratch;
    point_strip s;

    s.tiles = part_of(l->cells / l->line * tiles_in_line, t->strip, t->strips);
    s.cells.begin = tile_start(s.tiles.begin, l->line, tiles_in_line);
    s.cells.end = tile_start(s.tiles.end, l->line, tiles_in_line);
    s.inputs = memory + buffers->inputs;
    s.products = memory + buffers->products;
    s.input_pitch = buffers->input_pitch;
    s.product_pitch = buffers->product_pitch;
    s.has_all_panels = t->phase != 0;
    s.windows = (const float **)(t->scratch + l->windows);
    s.starts = (ptrdiff_t *)(s.windows + (s.cells.end - s.cells.begin));
    list_tile_starts(s.starts, s.tiles, l->line, tiles_in_line);
    for (ptrdiff_t cell = s.cells.begin; cell < s.cells.end; cell++)
        s.windows[cell - s.cells.begin] = point_inputs(l, &s, cell);
    return s;
}

KERNEL void points_multiply(const point_layer *l, const task *t, const point_strip *s, ptrdiff_t channel, range points)
{
    const ptrdiff_t row_floats = point_row_floats(l, channel), tiles = s->tiles.end - s->tiles.begin;
    const ptrdiff_t rows = l->scaled.convert ? scaled_rows(&l->scaled) : l->channels;
    tile_function *const *functions = tiles_for(l->tiles, row_floats);
    float *const panel = point_products(l, s, channel);
    ptrdiff_t offset = 0;
    site at = {.out_stride = row_floats};
    product_work w = {.offsets = &offset, .runs = 1, .start_stride = row_floats};

    w.weights = constants_at(t, l->weights + (channel * l->count + points.begin * row_floats) * rows);
    w.ahead_step = (uintptr_t)ceil_div(4 * row_floats, tiles);
    for (ptrdiff_t point = points.begin; point < points.end; point++)
        for (ptrdiff_t c = 0, blocks = 0; c < l->channels; c += l->chunk, blocks++, w.weights += w.length * row_floats) {
            float *products = panel + point * s->product_pitch;
            const ptrdiff_t channels = lesser(l->chunk, l->channels - c);

            offset = point * s->input_pitch + (l->scaled.convert ? scaled_words(c, l->scaled.in_word) + blocks * LANES : c);
            w.length = l->scaled.convert ? scaled_words(channels, l->scaled.in_word) + l->scaled.tail : channels;
            w.ahead = (uintptr_t)w.weights + (uintptr_t)greater(4 * w.length * row_floats, 8192);
            for (const ptrdiff_t *start = s->starts; start < s->starts + tiles; start++) {
                w.windows = s->windows + start[0];
                at.out = products + start[0] * row_floats;
                w.start = c ? at.out : NULL;
                functions[start[1] - start[0]](&at, &w);
                w.ahead += (uintptr_t)w.length * w.ahead_step;
            }
        }
}
