/* Depthwise convolution of planar images, with no strides. A tile is a part of several lines of one channel,
 * which share the loads of their inputs. */
#pragma once

#include "templates/panels.h"
#include "templates/planar.h"
#include "templates/window.h"

typedef struct {
    const float *corner, *panel;
    float *to;
    ptrdiff_t pitch; /* of the staged lines */
    ptrdiff_t lines, width, taps, dilation; /* to write, and of the filter's rows */
} planar_depthwise_work;

typedef struct {
    view source;
    planar_output out;
    axis y, x;
    panel_layout panels;
    ptrdiff_t rows;        /* of a tile */
    ptrdiff_t lead, pitch; /* floats before a staged line's first input, and in all; both are whole vectors */
    ptrdiff_t spare;       /* in scratch memory, after the staged lines */
    void (*filter)(const void *work);
} planar_depthwise_layer;

/* Adds one column of the filter, whose weights lie `step` apart. */
INLINE void add_filter_column(tile t, int rows, int channels, int height, const float *from, ptrdiff_t pitch, const float *weights, ptrdiff_t step)
{
    vf32 column[MOST_TILE_VECTORS];

    UNROLL for (int i = 0; i < height; i++)
        column[i] = vf32_splat(weights[i * step]);
    UNROLL for (int line = 0; line < rows + height - 1; line++, from += pitch) {
        OPAQUE(from);
        UNROLL for (int v = 0; v < VECTORS; v++) {
            vf32 input = vf32_load(from + v * LANES);

            IN_ORDER(input);
            UNROLL for (int r = 0; r < rows; r++)
                if (r <= line && line - r < height)
                    CELL = vf32_fma(input, column[line - r], CELL);
        }
    }
}

INLINE void planar_filter(const void *work, int rows, int channels, int height)
{
    const planar_depthwise_work w = *(const planar_depthwise_work *)work;
    tile t;

    for (ptrdiff_t x = 0; x < w.width; x += channels) {
        tile_splat(t, rows, channels, w.panel[0]);
        ROLLED for (ptrdiff_t tap = 0; tap < w.taps; tap++)
            add_filter_column(t, rows, channels, height, w.corner + x + tap * w.dilation, w.pitch, w.panel + (1 + tap) * LANES, w.taps * LANES);
        UNROLL for (int v = 0; v < VECTORS; v++) {
            const ptrdiff_t left = w.width - x - v * LANES;
            float *to = w.to + x;

            OPAQUE(to);
            UNROLL for (int r = 0; r < rows; r++)
                if (left > 0 && r < w.lines)
                    vf32_store_first(to + r * w.width + v * LANES, CELL, (int)lesser(left, LANES));
        }
    }
}

/* The padding around the lines is zeros already. */
INLINE void stage_plane_lines(const planar_depthwise_layer *l, const float *plane, ptrdiff_t first, float *to)
{
    const ptrdiff_t width = l->x.in, whole = width / LANES * LANES, end = first + l->rows + l->y.size - 1, pitch = l->pitch;

    for (ptrdiff_t y = first; y < end; y++, to += pitch) {
        if (y < 0 || y >= l->y.in) {
            fill_floats(to, width, vf32_splat(0));
            continue;
        }
        for (ptrdiff_t x = 0; x < whole; x += LANES) {
            vf32 inputs = vf32_load(plane + y * width + x);

            IN_ORDER(inputs); /* or the loop becomes a call to memcpy */
            vf32_store(to + x, inputs);
        }
        if (whole < width)
            vf32_store(to + whole, vf32_load_first(plane + y * width + whole, (int)(width - whole)));
    }
}

/* Strips count runs of `rows` lines, through the channels. */
KERNEL void planar_depthwise_task(const void *layer, const task *t)
{
    const planar_depthwise_layer *l = layer;
    const ptrdiff_t runs = ceil_div(l->y.out, l->rows);
    const range units = strip_of(t, l->out.channels * runs);
    planar_depthwise_work w = {t->scratch + l->lead - l->x.padding, NULL, NULL, l->pitch, 0, l->x.out, l->x.size, l->x.dilation};
    planar_place p = planar_place_of(&l->out, units.begin / runs * l->y.out + units.begin % runs * l->rows);

    fill_floats(t->scratch, l->spare, vf32_splat(0));
    for (ptrdiff_t unit = units.begin; unit < units.end; unit++) {
        if (p.y == 0 || unit == units.begin)
            w.panel = panel_find(&l->panels, t, p.channel).rows;
        stage_plane_lines(l, view_at(&l->source, t->spaces, p.image, p.channel * l->y.in * l->x.in), p.y - l->y.padding, t->scratch + l->lead);
        w.lines = lesser(l->rows, l->y.out - p.y);
        w.to = planar_line(&l->out, t, p, t->scratch + l->spare);
        l->filter(&w);
        for (ptrdiff_t line = 0; line < w.lines; line++, planar_advance(&l->out, &p))
            planar_finish(&l->out, t, p, w.to + line * w.width);
    }
}
