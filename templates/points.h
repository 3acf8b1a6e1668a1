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
    ptrdiff_t starts;                     /* in scratch memory */
    scaled_blocks scaled;
    ptrdiff_t rows, panel_channels;       /* of the largest tile */
    void (*multiply)(const void *work), (*multiply_narrow)(const void *work);
} point_layer;

typedef struct {
    range tiles, cells;
    float *inputs, *products;
    ptrdiff_t input_pitch, product_pitch;
    int has_all_panels; /* or else their products take turns in one buffer */
    ptrdiff_t *starts;
} point_strip;

HELPER float *point_inputs(const point_layer *l, const point_strip *s, ptrdiff_t cell)
{
    return s->inputs + (cell - s->cells.begin) * l->cell_floats;
}

/* Those of the panel that begins at `channel`: at each point, a row for each cell. */
HELPER float *point_products(const point_layer *l, const point_strip *s, ptrdiff_t channel)
{
    return s->products + (s->has_all_panels ? channel / l->panel_channels * l->count * s->product_pitch : 0);
}

HELPER ptrdiff_t point_row_floats(const point_layer *l, ptrdiff_t channel)
{
    return round_up(lesser(l->panel_channels, l->outputs - channel), LANES);
}

HELPER point_strip point_strip_of(const point_layer *l, const task *t)
{
    const ptrdiff_t tiles_in_line = ceil_div(l->line, l->rows);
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
    s.starts = (ptrdiff_t *)(t->scratch + l->starts);
    list_tile_starts(s.starts, s.tiles, l->line, tiles_in_line);
    return s;
}

/* One panel at some points. Each takes its channels in chunks, and every tile takes a chunk in turn. */
typedef struct {
    const float *inputs, *weights;
    float *products;
    ptrdiff_t points, input_pitch, product_pitch, cell_floats;
    ptrdiff_t chunks, chunk_floats, length, last_length; /* lengths count rows of weights */
    const ptrdiff_t *starts, *end;
    uintptr_t ahead_step;
} points_work;

#define POINT_TILE(rows, channels, fill, fetches)                                                            \
    {                                                                                                        \
        tile t;                                                                                              \
                                                                                                             \
        fill(t, rows, channels, NULL, &w, fetches, 1);                                                       \
        tile_write(t, rows, channels, out, channels);                                                        \
    }

/* Tiles have few inputs here, so a call for each would be felt. It is a macro because `fill` differs.
 * A `spacing` of 0 lets layers of any depth share the function. */
#define MULTIPLY_POINTS(work, tall, low, channels, fill, fetches, spacing)                                   \
    points_work p = *(const points_work *)(work);                                                            \
    const ptrdiff_t no_offset = 0;                                                                           \
    const float *window;                                                                                     \
    product_work w = {&window, &no_offset, 1, 0, p.weights, NULL, channels, 0, p.ahead_step,                 \
                      (spacing) ? (spacing) : p.cell_floats};                                                \
                                                                                                             \
    for (; p.points > 0; p.points--, p.inputs += p.input_pitch, p.products += p.product_pitch)               \
        for (ptrdiff_t chunk = 0; chunk < p.chunks; chunk++, w.weights += w.length * (channels)) {           \
            w.length = chunk + 1 < p.chunks ? p.length : p.last_length;                                      \
            w.ahead = (uintptr_t)w.weights + (uintptr_t)greater(4 * w.length * (channels), FAR_BYTES);       \
            for (const ptrdiff_t *start = p.starts; start < p.end; start++) {                                \
                float *out = p.products + start[0] * (channels);                                             \
                                                                                                             \
                window = p.inputs + chunk * p.chunk_floats + start[0] * p.cell_floats;                       \
                w.start = chunk ? out : NULL;                                                                \
                if (tall == low || start[1] - start[0] == tall)                                              \
                    POINT_TILE(tall, channels, fill, fetches)                                                \
                else                                                                                         \
                    POINT_TILE(low, channels, fill, fetches)                                                 \
                w.ahead += (uintptr_t)w.length * w.ahead_step;                                               \
            }                                                                                                \
        }

KERNEL void points_multiply(const point_layer *l, const task *t, const point_strip *s, ptrdiff_t channel, range points)
{
    const scaled_blocks *b = &l->scaled;
    const ptrdiff_t row_floats = point_row_floats(l, channel), tiles = s->tiles.end - s->tiles.begin;
    const ptrdiff_t rows = b->convert ? scaled_rows(b) : l->channels;
    points_work w;

    w.inputs = s->inputs + points.begin * s->input_pitch;
    w.weights = constants_at(t, l->weights + (channel * l->count + points.begin * row_floats) * rows);
    w.products = point_products(l, s, channel) + points.begin * s->product_pitch;
    w.points = points.end - points.begin;
    w.input_pitch = s->input_pitch;
    w.product_pitch = s->product_pitch;
    w.cell_floats = l->cell_floats;
    w.chunks = ceil_div(l->channels, l->chunk);
    w.chunk_floats = b->convert ? scaled_words(l->chunk, b->in_word) + LANES : l->chunk;
    w.length = b->convert ? scaled_words(l->chunk, b->in_word) + b->tail : l->chunk;
    w.last_length = rows - (w.chunks - 1) * w.length;
    w.starts = s->starts;
    w.end = s->starts + tiles;
    w.ahead_step = (uintptr_t)ceil_div(4 * row_floats, tiles);
    (row_floats == l->panel_channels ? l->multiply : l->multiply_narrow)(&w);
}
