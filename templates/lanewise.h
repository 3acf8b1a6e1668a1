/* Convolution whose groups are so small that one vector holds several, as in depthwise layers.
 *
 * Each lane reads its own group, so inputs are permuted, not broadcast; depthwise layers skip even
 * that. A tile is one vector of channels on part of a line. There is little arithmetic to hide a copy
 * behind, so the source is read where it lies, and the tiles at its edges take zeros for the padding. */
#pragma once

#include "templates/panels.h"
#include "templates/product.h"
#include "templates/stage.h"

typedef struct {
    conv_input in;
    view result;
    const view *operands;
    panel_layout panels;
    ptrdiff_t panel_inputs; /* channels */
    const tile_set *tiles;
} lanewise_layer;

typedef struct {
    int inputs, outputs; /* channels in a group */
    int runs, taps;      /* a row of the filter is `runs` runs of `taps` taps, which share their loads */
    int stride, dilation;
    int before, after; /* inputs at each end of a run that may be padding */
    ptrdiff_t pixel_stride, step, run_stride; /* floats between pixels, a run's loads, and runs */
} lanewise_shape;

typedef struct {
    const float *line; /* the first that is not padding, at the channels of this tile */
    ptrdiff_t lines, line_stride;
    ptrdiff_t first, width; /* the tile's first input in a line of that many */
    const float *biases, *weights;
} lanewise_work;

INLINE void lanewise_run(tile t, int rows, int lanes, const lanewise_work *w, const float *line, const float *weights,
                         vi32 sources, lanewise_shape s)
{
    static const float zeros[LANES];
    const int span = (rows - 1) * s.stride + (s.taps - 1) * s.dilation + 1;

    UNROLL for (int x = 0; x < span; x++) {
        const int padding = (x < s.before && w->first + x < 0) || (x >= span - s.after && w->first + x >= w->width);
        vf32 value = vf32_load_first(padding ? zeros : line + (w->first * s.pixel_stride + x * s.step), lanes);

        if (s.inputs > 1 || s.outputs > 1)
            value = vf32_permute(value, sources);
        UNROLL for (int tap = 0; tap < s.taps; tap++) {
            const int left = x - tap * s.dilation, r = left / s.stride;

            if (left >= 0 && left % s.stride == 0 && r < rows)
                t[r] = vf32_fma(value, vf32_load(weights + tap * LANES), t[r]);
        }
    }
}

INLINE void lanewise_fill(tile t, int rows, int channels, const site *at, const void *work, lanewise_shape s)
{
    const lanewise_work *w = work;
    const float *weights = w->weights;
    int32_t group_starts[LANES];

    (void)at;
    UNROLL for (int lane = 0; lane < LANES; lane++)
        group_starts[lane] = lane / s.outputs * s.inputs;
    tile_read(t, rows, LANES, w->biases, 0);
    for (ptrdiff_t y = 0; y < w->lines; y++)
        for (int run = 0; run < s.runs; run++)
            ROLLED for (int i = 0; i < s.inputs; i++, weights += s.taps * LANES)
                lanewise_run(t, rows, channels / s.outputs * s.inputs, w, w->line + y * w->line_stride + run * s.run_stride,
                             weights, vi32_add(vi32_load(group_starts), vi32_splat(i)), s);
}

/* The tiles of one line that lie in `tiles`, for a band of channels. */
INLINE void lanewise_line(const lanewise_layer *l, const task *t, ptrdiff_t y, range tiles, range band, const patch *from,
                          range ys, range xs)
{
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t top = y * ya->stride - ya->padding, tiles_in_line = ceil_div(xa->out, l->tiles->rows);
    const ptrdiff_t skipped = axis_taps_within(ya, greater(ys.begin - top, 0));
    const ptrdiff_t panel_floats = (1 + l->panels.depth) * LANES, skipped_floats = skipped * (l->panels.depth / ya->size) * LANES;
    site at = site_in(t, l->operands, &l->result);
    lanewise_work w;

    w.lines = axis_taps_within(ya, greater(ys.end - top, 0)) - skipped;
    w.line_stride = ya->dilation * from->row_stride;
    w.width = xs.end - xs.begin;
    for (ptrdiff_t i = tiles.begin; i < tiles.end; i++) {
        const range pixels = part_of(xa->out, i, tiles_in_line);

        w.first = pixels.begin * xa->stride - xa->padding - xs.begin;
        w.line = (w.lines > 0 ? patch_at(from, top + skipped * ya->dilation, xs.begin) : from->corner) + band.begin * l->panel_inputs;
        w.biases = constants_at(t, l->panels.offset + band.begin * panel_floats);
        site_move(&at, &l->result, (t->image * ya->out + y) * xa->out + pixels.begin, band.begin * l->panels.channels);
        for (ptrdiff_t number = band.begin; number < band.end; number++) {
            w.weights = w.biases + LANES + skipped_floats;
            tiles_for(l->tiles, l->panels.group_channels - at.channel)[pixels.end - pixels.begin](&at, &w);
            w.line += l->panel_inputs;
            w.biases += panel_floats;
            at.channel += l->panels.channels;
            at.out += l->panels.channels;
        }
    }
}

KERNEL void lanewise_task(const void *layer, const task *t)
{
    const lanewise_layer *l = layer;
    const axis *ya = &l->in.y, *xa = &l->in.x;
    const ptrdiff_t tiles_in_line = ceil_div(xa->out, l->tiles->rows);
    const range tiles = part_of(ya->out * tiles_in_line, t->strip, t->strips), band = band_of(t, panel_count(&l->panels));
    const range pixels = {tile_start(tiles.begin, xa->out, tiles_in_line), tile_start(tiles.end, xa->out, tiles_in_line)};
    range lines, columns, ys = {0, ya->in}, xs = {0, xa->in};

    bounding_box(pixels, xa->out, &lines, &columns);
    const patch from = stage_outputs(&l->in, t, lines, columns);
    if (is_staged(&l->in)) {
        ys = axis_reach(ya, lines);
        xs = axis_reach(xa, columns);
    }
    for (ptrdiff_t y = lines.begin; y < lines.end; y++)
        lanewise_line(l, t, y, range_within(tiles, y, tiles_in_line), band, &from, ys, xs);
}
