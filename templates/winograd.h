/* Convolution with fewer multiplications (Lavin and Gray, Fast Algorithms for Convolutional Neural
 * Networks, 2015).
 *
 * The outputs are cut into cells. A cell's inputs are transformed to points; at each point the
 * channels meet the transformed filters in a matrix product; and the inverse transform gives the
 * cell. A task does all three for a strip of cells, so the points never leave L2. */
#pragma once

#include "templates/product.h"
#include "templates/stage.h"
#include "templates/transform.h"

typedef struct {
    conv_input in;
    view result;
    const view *operands;
    fast_axis y, x;
    narrowing narrow; /* of the points */
    ptrdiff_t outputs, weights;
    ptrdiff_t chunk; /* input channels that all the tiles take before the next */
    ptrdiff_t line;                       /* no tile crosses a multiple of this many cells */
    ptrdiff_t cell_floats;                /* of transformed inputs at one point */
    ptrdiff_t input_pitch, product_pitch; /* floats from point to point */
    ptrdiff_t inputs, products, spare, zeros, windows; /* offsets in scratch memory */
    const tile_set *product_tiles, *tiles;
} winograd_layer;

typedef struct {
    range tiles, cells;
    ptrdiff_t tiles_in_line, cells_across;
} winograd_strip;

/* Whole vectors, so it may run past the end. */
INLINE void zero_floats(float *to, ptrdiff_t count)
{
    ROLLED for (ptrdiff_t i = 0; i < count; i += LANES) {
        vf32 zero = vf32_splat(0);

        IN_ORDER(zero); /* which keeps this short loop from becoming a call */
        vf32_store(to + i, zero);
    }
}

/* Transforms the inputs from (y, x) on, with zeros in place of those outside the image. */
INLINE void winograd_cell_in(const winograd_layer *l, const task *t, const patch *from, ptrdiff_t y, ptrdiff_t x,
                             range ys, range xs, float *to)
{
    const ptrdiff_t pixel = lesser(from->pixel_stride, round_up(l->in.channels, LANES)), line = l->x.inputs * pixel + LANES;
    const ptrdiff_t left = lesser(greater(xs.begin - x, 0), l->x.inputs);
    const ptrdiff_t right = greater(lesser(xs.end - x, l->x.inputs), left);
    float *spare = t->scratch + l->spare;
    transform_work w;

    for (ptrdiff_t i = 0; i < l->y.inputs; i++)
        w.in[i] = y + i >= ys.begin && y + i < ys.end && left < right ? patch_at(from, y + i, x + left) : t->scratch + l->zeros;
    if (pixel == from->pixel_stride)
        transform_runs(&w, 1, (right - left) * pixel, 0, 0);
    else
        transform_runs(&w, right - left, pixel, from->pixel_stride, pixel);
    w.out = spare + left * pixel;
    w.out_stride = line;
    for (ptrdiff_t i = 0; left > 0 && i < l->y.points; i++)
        zero_floats(spare + i * line, left * pixel);
    l->y.input(&w);
    for (ptrdiff_t i = 0; right < l->x.inputs && i < l->y.points; i++)
        zero_floats(spare + i * line + right * pixel, (l->x.inputs - right) * pixel);

    const ptrdiff_t pitch = l->narrow.round ? round_up(l->in.channels, LANES) : l->input_pitch;
    transform_rows(&w, spare, pixel, l->x.inputs);
    transform_runs(&w, l->y.points, l->in.channels, line, l->x.points * pitch);
    w.out = l->narrow.round ? spare + l->y.points * line : to;
    w.out_stride = pitch;
    l->x.input(&w);
    if (l->narrow.round) {
        const narrow_work points = {w.out, to, pitch, l->input_pitch, l->y.points * l->x.points};
        l->narrow.round(&l->narrow, points);
    }
}

INLINE void winograd_inputs(const winograd_layer *l, const task *t, const winograd_strip *s)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    range lines, columns;

    bounding_box(s->cells, s->cells_across, &lines, &columns);
    lines.begin *= l->y.outputs, lines.end = lesser(lines.end * l->y.outputs, ya->out);
    columns.begin *= l->x.outputs, columns.end = lesser(columns.end * l->x.outputs, xa->out);
    const patch from = stage_outputs(&l->in, t, lines, columns);
    const range ys = axis_clip(ya, axis_reach(ya, lines)), xs = axis_clip(xa, axis_reach(xa, columns));
    const float **windows = (const float **)(t->scratch + l->windows);

    memset(t->scratch + l->zeros, 0, sizeof(float) * (size_t)(l->x.inputs * from.pixel_stride + LANES));
    for (ptrdiff_t cell = s->cells.begin; cell < s->cells.end; cell++) {
        float *to = t->scratch + l->inputs + (cell - s->cells.begin) * l->cell_floats;

        windows[cell - s->cells.begin] = to;
        winograd_cell_in(l, t, &from, cell / s->cells_across * l->y.outputs * ya->stride - ya->padding,
                         cell % s->cells_across * l->x.outputs * xa->stride - xa->padding, ys, xs, to);
    }
}

INLINE void winograd_multiply(const winograd_layer *l, const task *t, const winograd_strip *s, ptrdiff_t channel,
                              ptrdiff_t row_floats)
{
    tile_function *const *functions = tiles_for(l->product_tiles, round_up(l->outputs - channel, LANES));
    const ptrdiff_t points = l->y.points * l->x.points, channels = l->in.channels;
    const ptrdiff_t rows = l->narrow.round ? narrow_rows(&l->narrow) : channels;
    const ptrdiff_t block = l->chunk;
    const ptrdiff_t tiles = s->tiles.end - s->tiles.begin;
    const float *const *windows = (const float *const *)(t->scratch + l->windows);
    ptrdiff_t *starts = (ptrdiff_t *)(windows + (s->cells.end - s->cells.begin)), offset = 0;
    site at = {.out_stride = row_floats};
    product_work w = {.offsets = &offset, .runs = 1, .start_stride = row_floats};

    list_tile_starts(starts, s->tiles, l->line, s->tiles_in_line);
    w.weights = constants_at(t, l->weights + channel * points * rows);
    w.ahead_step = (uintptr_t)ceil_div(4 * row_floats, tiles);
    for (ptrdiff_t point = 0; point < points; point++)
        for (ptrdiff_t c = 0, blocks = 0; c < channels; c += block, blocks++, w.weights += w.length * row_floats) {
            offset = point * l->input_pitch + (l->narrow.round ? c / 2 + blocks * LANES : c);
            w.length = l->narrow.round ? narrow_words(lesser(block, channels - c)) + 1 : lesser(block, channels - c);
            w.ahead = (uintptr_t)w.weights + (uintptr_t)greater(4 * w.length * row_floats, 8192);
            for (ptrdiff_t i = 0; i < tiles; i++, w.ahead += (uintptr_t)w.length * w.ahead_step) {
                w.windows = windows + starts[i];
                at.out = t->scratch + l->products + point * l->product_pitch + starts[i] * row_floats;
                w.start = c ? at.out : NULL;
                functions[starts[i + 1] - starts[i]](&at, &w);
            }
        }
}

INLINE void winograd_outputs(const winograd_layer *l, const task *t, const winograd_strip *s, ptrdiff_t channel,
                             ptrdiff_t row_floats)
{
    tile_function *const *functions = tiles_for(l->tiles, l->outputs - channel);
    const ptrdiff_t height = l->in.y.out, width = l->in.x.out, line = l->x.points * row_floats;
    float *half_done = t->scratch + l->spare, *done = half_done + l->y.outputs * line;
    site at = site_in(t, l->operands, &l->result);
    transform_work down, across;

    transform_runs(&down, l->x.points, row_floats, l->product_pitch, row_floats);
    down.out = half_done;
    down.out_stride = line;
    transform_rows(&across, half_done, row_floats, l->x.points);
    transform_runs(&across, l->y.outputs, row_floats, line, l->x.outputs * row_floats);
    across.out = done;
    across.out_stride = row_floats;
    for (ptrdiff_t cell = s->cells.begin; cell < s->cells.end; cell++) {
        const ptrdiff_t y = cell / s->cells_across * l->y.outputs, x = cell % s->cells_across * l->x.outputs;

        transform_rows(&down, t->scratch + l->products + (cell - s->cells.begin) * row_floats,
                       l->x.points * l->product_pitch, l->y.points);
        l->y.output(&down);
        l->x.output(&across);
        for (ptrdiff_t i = 0; i < lesser(l->y.outputs, height - y); i++) {
            const matrix pixels = {done + i * l->x.outputs * row_floats, row_floats};

            site_move(&at, &l->result, (t->image * height + y + i) * width + x, channel);
            functions[lesser(l->x.outputs, width - x)](&at, &pixels);
        }
    }
}

KERNEL void winograd_task(const void *layer, const task *t)
{
    const winograd_layer *l = layer;
    const ptrdiff_t width = l->product_tiles->channels;
    const range band = band_of(t, ceil_div(l->outputs, width));
    winograd_strip s;

    s.cells_across = ceil_div(l->in.x.out, l->x.outputs);
    s.tiles_in_line = ceil_div(l->line, l->product_tiles->rows);
    s.tiles = part_of(ceil_div(l->in.y.out, l->y.outputs) * s.cells_across / l->line * s.tiles_in_line, t->strip, t->strips);
    s.cells.begin = tile_start(s.tiles.begin, l->line, s.tiles_in_line);
    s.cells.end = tile_start(s.tiles.end, l->line, s.tiles_in_line);
    if (t->fresh)
        winograd_inputs(l, t, &s);
    for (ptrdiff_t channel = band.begin * width; channel < band.end * width; channel += width) {
        const ptrdiff_t row_floats = round_up(lesser(width, l->outputs - channel), LANES);

        winograd_multiply(l, t, &s, channel, row_floats);
        winograd_outputs(l, t, &s, channel, row_floats);
    }
}
