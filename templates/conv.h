/* Direct convolution, and FullyConnected as a filter that covers its whole input.
 *
 * A task takes a strip of pixels that stays in L2, and a band of panels. It walks each panel in
 * chunks; all the strip's tiles use one chunk while they fetch the next. */
#pragma once

#include "templates/panels.h"
#include "templates/product.h"
#include "templates/stage.h"

enum { MOST_CHUNK_RUNS = 64 };

typedef struct {
    conv_input in;
    view result;
    const view *operands;
    panel_layout panels;
    ptrdiff_t line;                       /* no tile crosses a multiple of this many pixels */
    ptrdiff_t run_taps, run_length;       /* a run covers this many horizontal taps, and inputs */
    ptrdiff_t chunk_runs, chunk_length;   /* a chunk is some whole runs, or a part of one */
    ptrdiff_t chunk_gap;                  /* inputs at the end of each part that only pad it */
    ptrdiff_t sums, tables;               /* offsets in scratch memory */
    int distant_result;                   /* beyond L2 */
    const tile_set *tiles, *partial_tiles;
} conv_layer;

typedef struct {
    ptrdiff_t tiles, first_pixel;
    ptrdiff_t *starts;     /* of each tile and of the next strip, in pixels from the first */
    const float **windows; /* the first input of each pixel */
    ptrdiff_t row_stride;
} conv_strip;

/* A task has several images only if each gives one pixel. They are then like lines. */
INLINE conv_strip conv_prepare(const conv_layer *l, const task *t)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t line = l->line * t->images, tiles_in_line = ceil_div(line, l->tiles->rows);
    const range tiles = part_of(ya->out * xa->out / l->line * tiles_in_line, t->strip, t->strips);
    const range pixels = {tile_start(tiles.begin, line, tiles_in_line),
                          tile_start(tiles.end, line, tiles_in_line)};
    range lines, columns;
    conv_strip s;

    bounding_box(pixels, xa->out, &lines, &columns);
    const patch inputs = stage_outputs(&l->in, t, lines, columns);
    s.tiles = tiles.end - tiles.begin;
    s.first_pixel = t->image * ya->out * xa->out + pixels.begin;
    s.starts = (ptrdiff_t *)(t->scratch + l->tables);
    s.windows = (const float **)(s.starts + s.tiles + 1);
    s.row_stride = inputs.row_stride;
    if (!t->fresh)
        return s;
    list_tile_starts(s.starts, tiles, line, tiles_in_line);

    const ptrdiff_t step = xa->stride * inputs.pixel_stride;
    const float **window = s.windows;
    for (ptrdiff_t y = lines.begin; y < lines.end; y++) {
        const range own = range_within(pixels, y, xa->out);
        const float *corner = patch_at(&inputs, y * ya->stride - ya->padding, own.begin * xa->stride - xa->padding);

        for (ptrdiff_t i = 0; i < own.end - own.begin; i++)
            *window++ = corner + i * step;
    }
    return s;
}

/* Adds one chunk to every tile of the strip. Sums wait in scratch memory between chunks. */
INLINE void conv_chunk(const conv_layer *l, const task *t, const conv_strip *s, const panel *p, product_work *w,
                       int first, int last)
{
    tile_function *const *functions = tiles_for(last ? l->tiles : l->partial_tiles, p->channels);
    const ptrdiff_t inputs = w->runs * w->length;
    site at = site_in(t, l->operands, &l->result);

    w->start_stride = first ? 0 : p->row_floats;
    w->ahead = (uintptr_t)(w->weights + inputs * p->row_floats);
    w->ahead_step = (uintptr_t)lesser(ceil_div(4 * p->row_floats, s->tiles), CACHE_LINE);
    if (!last)
        at.out_stride = p->row_floats;

    /* Copies, because the compiler must assume that a tile function changes whatever it can reach. */
    float *const sums = t->scratch + l->sums;
    float *const out = last ? view_at(&l->result, t->spaces, s->first_pixel, p->first_channel) : sums;
    const float *const start = first ? p->rows : sums, *const *windows = s->windows;
    const ptrdiff_t *starts = s->starts, *const end = starts + s->tiles, first_pixel = s->first_pixel;
    const ptrdiff_t out_stride = at.out_stride, start_stride = w->start_stride;
    const uintptr_t tile_step = (uintptr_t)inputs * w->ahead_step;

    /* A tile's stores would miss all at once, and wait for buffers. The hardware does not foresee a panel's columns. */
    const int fetches = last && l->distant_result && !MANY_MISS_BUFFERS;

    at.channel = p->first_channel;
    for (; starts != end; starts++) {
        const ptrdiff_t pixel = starts[0];

        w->windows = windows + pixel;
        w->start = start + pixel * start_stride;
        at.pixel = first_pixel + pixel;
        at.out = out + pixel * out_stride;
        if (fetches && starts + 1 != end)
            fetch_rows(out + starts[1] * out_stride, out_stride, starts[2] - starts[1], p->row_floats);
        functions[starts[1] - pixel](&at, w);
        w->ahead += tile_step;
    }
    w->weights += inputs * p->row_floats;
}

INLINE void conv_panel(const conv_layer *l, const task *t, const conv_strip *s, const panel *p)
{
    const ptrdiff_t runs_across = l->in.x.size / l->run_taps, runs = l->in.y.size * runs_across;
    const ptrdiff_t channel = p->group * (l->in.channels / l->panels.groups);
    ptrdiff_t offsets[MOST_CHUNK_RUNS];
    product_work w;

    w.offsets = offsets;
    w.weights = p->rows + p->row_floats;
    for (ptrdiff_t run = 0; run < runs; run += l->chunk_runs)
        for (ptrdiff_t input = 0; input < l->run_length; input += l->chunk_length) {
            w.runs = lesser(l->chunk_runs, runs - run);
            w.length = lesser(l->chunk_length, l->run_length - input) - l->chunk_gap;
            for (ptrdiff_t i = 0; i < w.runs; i++)
                offsets[i] = (run + i) / runs_across * l->in.y.dilation * s->row_stride +
                             (run + i) % runs_across * l->in.x.dilation * l->in.pixel_stride + channel + input;
            conv_chunk(l, t, s, p, &w, run == 0 && input == 0,
                       run + w.runs == runs && input + l->chunk_length >= l->run_length);
        }
}

KERNEL void conv_task(const void *layer, const task *t)
{
    const conv_layer *l = layer;
    const conv_strip strip = conv_prepare(l, t);
    const range band = band_of(t, panel_count(&l->panels));

    for (ptrdiff_t number = band.begin; number < band.end; number++) {
        const panel p = panel_find(&l->panels, t, number);
        conv_panel(l, t, &strip, &p);
    }
}
