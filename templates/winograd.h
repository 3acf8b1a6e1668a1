/* Convolution with fewer multiplications (Lavin and Gray, Fast Algorithms for Convolutional Neural
 * Networks, 2015).
 *
 * The outputs are cut into cells. A cell's inputs are transformed to points; at each point the
 * channels meet the transformed filters in a matrix product; and the inverse transform gives the
 * cell. A task does all three for a strip of cells, so the points never leave L2. A large team
 * on a small image does them in three phases instead, which divide more finely. */
#pragma once

#include "templates/cells.h"
#include "templates/output_groups.h"
#include "templates/points.h"
#include "templates/stage.h"

typedef struct {
    conv_input in;
    view result;
    const view *operands;
    fast_axis y, x;
    void (*to_points)(const void *work), (*to_lines)(const void *work); /* cell_inputs() and cell_lines() */
    point_layer points; /* with the channels of one group */
    output_groups groups;
    ptrdiff_t spare, zeros; /* offsets in scratch memory */
    int distant_source, distant_result; /* beyond L2 */
    const tile_set *tiles;
} winograd_layer;

/* A tensor that several tasks share may lie in another core's cache. */
HELPER int is_worth_fetching(const task *t, int distant) { return distant || !t->alone; }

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

/* Transforms some cells of a row, whose inputs begin at line y, with zeros in place of those outside the image. */
INLINE void winograd_row_in(const winograd_layer *l, const task *t, const patch *from, ptrdiff_t y, range ys, range xs,
                            range cells, float *to, ptrdiff_t to_pitch)
{
    const axis *xa = &l->in.x;
    const scaled_blocks *scaled = &l->points.scaled;
    cell_inputs_work w;

    for (ptrdiff_t i = 0; i < l->y.inputs; i++, y += l->in.y.dilation) {
        w.real[i] = y >= ys.begin && y < ys.end && xs.begin < xs.end ? -1 : 0;
        w.lines[i] = w.real[i] ? patch_at(from, y, xs.begin) : t->scratch + l->zeros;
    }
    w.step = xa->dilation * from->pixel_stride;
    w.ahead = is_worth_fetching(t, l->distant_source) && !is_staged(&l->in) ? sizeof(float) * (uintptr_t)(l->x.outputs * xa->stride * w.step) : 0;
    w.channels = l->points.channels;
    w.spare = t->scratch + l->spare;
    w.pitch = scaled->convert ? round_up(w.channels, LANES) : to_pitch;
    for (ptrdiff_t cell = cells.begin; cell < cells.end; cell++, to += l->points.cell_floats) {
        const ptrdiff_t x = cell_start(xa, &l->x, cell) * xa->stride - xa->padding;

        w.left = places_within(xa, l->x.inputs, xs.begin - x);
        w.right = greater(places_within(xa, l->x.inputs, xs.end - x), w.left);
        w.offset = w.left < w.right ? (x + w.left * xa->dilation - xs.begin) * from->pixel_stride : 0;
        w.points = scaled->convert ? w.spare + l->x.inputs * l->y.points * LANES : to;
        l->to_points(&w);
        if (scaled->convert) {
            const scale_work points = {w.points, to, w.pitch, to_pitch, l->points.count};
            scaled->convert(scaled, t, points);
        }
    }
}

KERNEL void winograd_inputs(const winograd_layer *l, const task *t, const point_strip *s, range cells, ptrdiff_t group)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t cells_across = cells_along(xa, &l->x);
    range lines, columns;

    bounding_box(cells, cells_across, &lines, &columns);
    lines = cell_outputs(ya, &l->y, lines);
    columns = cell_outputs(xa, &l->x, columns);
    patch from = stage_outputs(&l->in, t, lines, columns);
    const range ys = axis_clip(ya, axis_reach(ya, lines)), xs = axis_clip(xa, axis_reach(xa, columns));

    from.corner += group * l->points.channels;
    if (t->fresh)
        memset(t->scratch + l->zeros, 0, sizeof(float) * (size_t)(l->x.inputs * xa->dilation * from.pixel_stride + LANES));
    for (ptrdiff_t row = cells.begin / cells_across; row * cells_across < cells.end; row++) {
        const range own = range_within(cells, row, cells_across);

        winograd_row_in(l, t, &from, cell_start(ya, &l->y, row) * ya->stride - ya->padding, ys, xs, own,
                        point_inputs(&l->points, s, row * cells_across + own.begin), s->input_pitch);
    }
}

/* Finishes lines of outputs, from `across` and the tile at `at` on. */
INLINE void winograd_lines(const winograd_layer *l, tile_function *finish, site *at, cell_work across, ptrdiff_t lines)
{
    const ptrdiff_t pixels = l->in.y.dilation * l->in.x.out, floats = pixels * at->out_stride, line = l->x.points * LANES;

    for (; lines > 0; lines--, across.line += line, at->pixel += pixels, at->out = (float *)((uintptr_t)at->out + sizeof(float) * (size_t)floats))
        finish(at, &across);
}

KERNEL void winograd_outputs(const winograd_layer *l, const task *t, const point_strip *s, ptrdiff_t channel, range cells)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t row_floats = point_row_floats(&l->points, channel), cells_across = cells_along(xa, &l->x);
    const range outputs = outputs_from(l->groups, channel);
    tile_function *const *functions = tiles_for(l->tiles, outputs.end - outputs.begin);
    cell_lines_work down = {point_products(&l->points, s, channel) + (cells.begin - s->cells.begin) * row_floats,
                            s->product_pitch, row_floats, t->scratch + l->spare};
    const int fetches = is_worth_fetching(t, l->distant_result);
    site at = site_in(t, l->operands, &l->result);

    for (ptrdiff_t row = cells.begin / cells_across; row * cells_across < cells.end; row++) {
        const range own = range_within(cells, row, cells_across);
        const ptrdiff_t y = cell_start(ya, &l->y, row), lines = places_within(ya, l->y.outputs, ya->out - y);

        for (ptrdiff_t cell = own.begin; cell < own.end; cell++, down.products += row_floats) {
            const ptrdiff_t x = cell_start(xa, &l->x, cell), columns = places_within(xa, l->x.outputs, xa->out - x);
            const ptrdiff_t together = xa->dilation == 1 ? columns : 1;

            l->to_lines(&down);
            for (cell_work across = {down.lines, 0, fetches}; lines > 0 && across.column < columns; across.column += together) {
                site_move(&at, &l->result, (t->image * ya->out + y) * xa->out + x + across.column * xa->dilation, outputs.begin);
                winograd_lines(l, functions[together], &at, across, lines);
            }
        }
    }
}

/* The second phase divides the points of each panel, and the third its cells. */
INLINE void winograd_phase(const winograd_layer *l, const task *t, const point_strip *s, ptrdiff_t panels)
{
    const ptrdiff_t units = t->phase == 2 ? l->points.count : l->points.cells;
    const range band = band_of(t, t->phase == 1 ? units : panels * units);

    for (ptrdiff_t panel = band.begin / units; band.begin < band.end && panel * units < band.end; panel++) {
        const range own = range_within(band, panel, units);

        if (t->phase == 1)
            winograd_inputs(l, t, s, own, 0);
        else if (t->phase == 2)
            points_multiply(&l->points, t, s, panel * l->points.panel_channels, own);
        else
            winograd_outputs(l, t, s, panel * l->points.panel_channels, own);
    }
}

KERNEL void winograd_task(const void *layer, const task *t)
{
    const winograd_layer *l = layer;
    const point_strip s = point_strip_of(&l->points, t);
    const ptrdiff_t width = l->points.panel_channels, panels = ceil_div(l->points.outputs, width);
    const range band = band_of(t, panels), points = {0, l->points.count};

    if (t->phase) {
        winograd_phase(l, t, &s, panels);
        return;
    }
    /* No band is empty, so a fresh task leaves the points of its strip for the next. */
    task own = *t;
    for (ptrdiff_t channel = band.begin * width; channel < band.end * width; channel += width, own.fresh = 0) {
        /* Groups take turns with one buffer of points. */
        if (own.fresh || (l->groups.pitch < l->points.outputs && (channel == band.begin * width || channel % l->groups.pitch == 0)))
            winograd_inputs(l, &own, &s, s.cells, channel / l->groups.pitch);
        points_multiply(&l->points, t, &s, channel, points);
        winograd_outputs(l, t, &s, channel, s.cells);
    }
}
