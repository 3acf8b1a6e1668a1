/* Convolution with fewer multiplications (Lavin and Gray, Fast Algorithms for Convolutional Neural
 * Networks, 2015).
 *
 * The outputs are cut into cells. A cell's inputs are transformed to points; at each point the
 * channels meet the transformed filters in a matrix product; and the inverse transform gives the
 * cell. A task does all three for a strip of cells, so the points never leave L2. A large team
 * on a small image does them in three phases instead, which divide more finely. */
#pragma once

#include "templates/points.h"
#include "templates/stage.h"
#include "templates/transform.h"

typedef struct {
    conv_input in;
    view result;
    const view *operands;
    fast_axis y, x;
    point_layer points;
    ptrdiff_t spare, zeros; /* offsets in scratch memory */
    const tile_set *tiles;
} winograd_layer;

/* Whole vectors, so it may run past the end. */
INLINE void zero_floats(float *to, ptrdiff_t count)
{
    ROLLED for (ptrdiff_t i = 0; i < count; i += LANES) {
        vf32 zero = vf32_splat(0);

        IN_ORDER(zero); /* which keeps this short loop from becoming a call */
        vf32_store(to + i, zero);
    }
}

/* With dilation, a cell's inputs and outputs are that far apart, and neighbouring cells interleave. */
HELPER ptrdiff_t cells_along(const axis *a, const fast_axis *f) { return a->dilation * ceil_div(a->out, f->outputs * a->dilation); }

HELPER ptrdiff_t cell_start(const axis *a, const fast_axis *f, ptrdiff_t cell)
{
    return a->dilation == 1 ? cell * f->outputs : cell / a->dilation * a->dilation * f->outputs + cell % a->dilation;
}

/* A range that has the outputs of these cells. */
HELPER range cell_outputs(const axis *a, const fast_axis *f, range cells)
{
    const range outputs = {cells.begin / a->dilation * a->dilation * f->outputs,
                           lesser(round_up(cells.end, a->dilation) * f->outputs, a->out)};
    return outputs;
}

/* How many of a cell's `most` places lie within `length` from its first. */
HELPER ptrdiff_t places_within(const axis *a, ptrdiff_t most, ptrdiff_t length)
{
    return lesser(most, greater(a->dilation == 1 ? length : ceil_div(length, a->dilation), 0));
}

/* Transforms the inputs from (y, x) on, with zeros in place of those outside the image. */
INLINE void winograd_cell_in(const winograd_layer *l, const task *t, const patch *from, ptrdiff_t y, ptrdiff_t x,
                             range ys, range xs, float *to, ptrdiff_t to_pitch)
{
    const ptrdiff_t pixel = lesser(from->pixel_stride, round_up(l->in.channels, LANES)), line = l->x.inputs * pixel + LANES;
    const ptrdiff_t left = places_within(&l->in.x, l->x.inputs, xs.begin - x);
    const ptrdiff_t right = greater(places_within(&l->in.x, l->x.inputs, xs.end - x), left);
    const ptrdiff_t step = l->in.x.dilation * from->pixel_stride;
    float *spare = t->scratch + l->spare;
    transform_work w;

    for (ptrdiff_t i = 0; i < l->y.inputs; i++, y += l->in.y.dilation)
        w.in[i] = y >= ys.begin && y < ys.end && left < right ? patch_at(from, y, x + left * l->in.x.dilation) : t->scratch + l->zeros;
    if (pixel == step)
        transform_runs(&w, 1, (right - left) * pixel, 0, 0);
    else
        transform_runs(&w, right - left, pixel, step, pixel);
    w.out = spare + left * pixel;
    w.out_stride = line;
    for (ptrdiff_t i = 0; left > 0 && i < l->y.points; i++)
        zero_floats(spare + i * line, left * pixel);
    l->y.input(&w);
    for (ptrdiff_t i = 0; right < l->x.inputs && i < l->y.points; i++)
        zero_floats(spare + i * line + right * pixel, (l->x.inputs - right) * pixel);

    const ptrdiff_t pitch = l->points.scaled.convert ? round_up(l->in.channels, LANES) : to_pitch;
    transform_rows(&w, spare, pixel, l->x.inputs);
    transform_runs(&w, l->y.points, l->in.channels, line, l->x.points * pitch);
    w.out = l->points.scaled.convert ? spare + l->y.points * line : to;
    w.out_stride = pitch;
    l->x.input(&w);
    if (l->points.scaled.convert) {
        const scale_work points = {w.out, to, pitch, to_pitch, l->y.points * l->x.points};
        l->points.scaled.convert(&l->points.scaled, t, points);
    }
}

KERNEL void winograd_inputs(const winograd_layer *l, const task *t, const point_strip *s, range cells)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t cells_across = cells_along(xa, &l->x);
    range lines, columns;

    bounding_box(cells, cells_across, &lines, &columns);
    lines = cell_outputs(ya, &l->y, lines);
    columns = cell_outputs(xa, &l->x, columns);
    const patch from = stage_outputs(&l->in, t, lines, columns);
    const range ys = axis_clip(ya, axis_reach(ya, lines)), xs = axis_clip(xa, axis_reach(xa, columns));

    memset(t->scratch + l->zeros, 0, sizeof(float) * (size_t)(l->x.inputs * xa->dilation * from.pixel_stride + LANES));
    for (ptrdiff_t cell = cells.begin; cell < cells.end; cell++)
        winograd_cell_in(l, t, &from, cell_start(ya, &l->y, cell / cells_across) * ya->stride - ya->padding,
                         cell_start(xa, &l->x, cell % cells_across) * xa->stride - xa->padding, ys, xs,
                         point_inputs(&l->points, s, cell), s->input_pitch);
}

KERNEL void winograd_outputs(const winograd_layer *l, const task *t, const point_strip *s, ptrdiff_t channel, range cells)
{
    const ptrdiff_t row_floats = point_row_floats(&l->points, channel), cells_across = cells_along(&l->in.x, &l->x);
    tile_function *const *functions = tiles_for(l->tiles, l->points.outputs - channel);
    const ptrdiff_t height = l->in.y.out, width = l->in.x.out, line = l->x.points * row_floats;
    float *half_done = t->scratch + l->spare, *done = half_done + l->y.outputs * line;
    const float *products = point_products(&l->points, s, channel);
    site at = site_in(t, l->operands, &l->result);
    transform_work down, across;

    transform_runs(&down, l->x.points, row_floats, s->product_pitch, row_floats);
    down.out = half_done;
    down.out_stride = line;
    transform_rows(&across, half_done, row_floats, l->x.points);
    transform_runs(&across, l->y.outputs, row_floats, line, l->x.outputs * row_floats);
    across.out = done;
    across.out_stride = row_floats;
    for (ptrdiff_t cell = cells.begin; cell < cells.end; cell++) {
        const ptrdiff_t y = cell_start(&l->in.y, &l->y, cell / cells_across), x = cell_start(&l->in.x, &l->x, cell % cells_across);
        const ptrdiff_t lines = places_within(&l->in.y, l->y.outputs, height - y), columns = places_within(&l->in.x, l->x.outputs, width - x);
        const ptrdiff_t together = l->in.x.dilation == 1 ? columns : 1;

        transform_rows(&down, products + (cell - s->cells.begin) * row_floats,
                       l->x.points * s->product_pitch, l->y.points);
        l->y.output(&down);
        l->x.output(&across);
        for (ptrdiff_t i = 0; i < lines; i++)
            for (ptrdiff_t j = 0; j < columns; j += together) {
                const matrix pixels = {done + (i * l->x.outputs + j) * row_floats, row_floats};

                site_move(&at, &l->result, (t->image * height + y + i * l->in.y.dilation) * width + x + j * l->in.x.dilation, channel);
                functions[together](&at, &pixels);
            }
    }
}

/* The second phase divides the points of each panel, and the third its cells. */
INLINE void winograd_phase(const winograd_layer *l, const task *t, const point_strip *s, ptrdiff_t panels)
{
    const ptrdiff_t units = t->phase == 2 ? l->points.count : l->points.cells;
    const range band = band_of(t, t->phase == 1 ? units : panels * units);

    for (ptrdiff_t panel = band.begin / units; band.begin < band.end && panel * units < band.end; panel++) {
        const range own = {greater(band.begin - panel * units, 0), lesser(band.end - panel * units, units)};

        if (t->phase == 1)
            winograd_inputs(l, t, s, own);
        else if (t->phase == 2)
            points_multiply(&l->points, t, s, panel * l->points.tiles->channels, own);
        else
            winograd_outputs(l, t, s, panel * l->points.tiles->channels, own);
    }
}

KERNEL void winograd_task(const void *layer, const task *t)
{
    const winograd_layer *l = layer;
    const point_strip s = point_strip_of(&l->points, t);
    const ptrdiff_t width = l->points.tiles->channels, panels = ceil_div(l->points.outputs, width);
    const range band = band_of(t, panels), points = {0, l->points.count};

    if (t->phase) {
        winograd_phase(l, t, &s, panels);
        return;
    }
    if (t->fresh)
        winograd_inputs(l, t, &s, s.cells);
    for (ptrdiff_t panel = band.begin; panel < band.end; panel++) {
        points_multiply(&l->points, t, &s, panel * width, points);
        winograd_outputs(l, t, &s, panel * width, s.cells);
    }
}
