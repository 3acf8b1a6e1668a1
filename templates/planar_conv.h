/* Convolution with few inputs or few outputs, on planar images. A task stages the lines of one group with
 * their padding. A tile is then a panel's outputs on a part of a line. */
#pragma once

#include "templates/fetch.h"
#include "templates/panels.h"
#include "templates/planar.h"
#include "templates/window.h"

typedef struct {
    const float *corner;
    const ptrdiff_t *offsets; /* of each weight's input */
    const float *panel;
    float *lines; /* one for each output, of line_floats */
    ptrdiff_t depth, line_floats;
} planar_conv_work;

typedef struct {
    view source;
    const view *before_operands;
    const tile_set *before; /* or null */
    planar_output out;
    axis y, x;
    ptrdiff_t group_inputs;
    panel_layout panels;
    ptrdiff_t line_floats, phase_floats;
    ptrdiff_t staged, offsets, lines; /* in scratch memory, after a padded line */
    int distant_result;               /* beyond L2 */
    void (*multiply)(const void *work);
} planar_conv_layer;

INLINE void planar_multiply(const void *work, int rows, int channels)
{
    const planar_conv_work w = *(const planar_conv_work *)work;
    tile t;

    for (ptrdiff_t x = 0; x < w.line_floats; x += channels) {
        EACH_CELL CELL = vf32_splat(w.panel[r]);
        ROLLED for (ptrdiff_t i = 0; i < w.depth; i++)
            EACH_CELL CELL = vf32_fma(vf32_load(w.corner + w.offsets[i] + x + v * LANES), vf32_splat(w.panel[(1 + i) * LANES + r]), CELL);
        tile_write(t, rows, channels, w.lines + x, w.line_floats);
    }
}

INLINE void planar_stage_line(const planar_conv_layer *l, const task *t, ptrdiff_t channel, ptrdiff_t y, float *to)
{
    const ptrdiff_t floats = l->x.stride * l->phase_floats, end = l->x.padding + l->x.in;
    float *padded = l->x.stride > 1 ? t->scratch : to;
    const site at = {t->spaces, l->before_operands, t->image, (channel * l->y.in + y) * l->x.in, padded + l->x.padding, 0};

    if (y < 0 || y >= l->y.in) {
        fill_floats(to, floats, vf32_splat(0));
        return;
    }
    const matrix line = matrix_at(&l->source, t, at.pixel, at.channel);

    fill_floats(padded, l->x.padding, vf32_splat(0));
    if (l->before)
        elementwise_sweep(l->before, line, &at, 1, l->x.in);
    else
        memcpy(at.out, line.first, sizeof(float) * (size_t)l->x.in);
    fill_floats(padded + end, floats - end, vf32_splat(0));
    if (l->x.stride > 1)
        split_phases(to, padded, l->x.stride, l->phase_floats);
}

/* `first` is the group's first panel. The others follow it, each with rows of one vector. */
INLINE void planar_group_line(const planar_conv_layer *l, const task *t, planar_conv_work *w, const panel *first, ptrdiff_t y)
{
    const ptrdiff_t end = first->first_channel + l->panels.group_channels;
    planar_place p = {t->image, first->first_channel, y};

    for (w->panel = first->rows; p.channel < end; w->panel += (1 + w->depth) * LANES) {
        const ptrdiff_t outputs = lesser(l->panels.channels, end - p.channel);

        /* The result's lines are too many streams for the hardware to follow. */
        if (l->distant_result)
            fetch_rows(view_at(&l->out.result, t->spaces, p.image, planar_offset(&l->out, p)), l->out.height * l->out.width,
                       outputs, l->out.width);
        l->multiply(w);
        for (ptrdiff_t output = 0; output < outputs; output++, p.channel++)
            planar_finish(&l->out, t, p, w->lines + output * l->line_floats);
    }
}

/* Strips are lines, and bands groups. */
KERNEL void planar_conv_task(const void *layer, const task *t)
{
    const planar_conv_layer *l = layer;
    const range lines = part_of(l->y.out, t->strip, t->strips), groups = band_of(t, l->panels.groups);
    const range ys = axis_reach(&l->y, lines);
    const ptrdiff_t pitch = l->x.stride * l->phase_floats, inputs = l->group_inputs;
    ptrdiff_t *const offsets = (ptrdiff_t *)(t->scratch + l->offsets), *offset = offsets;
    planar_conv_work w = {NULL, offsets, NULL, t->scratch + l->lines, l->panels.depth, l->line_floats};

    for (ptrdiff_t y = 0; y < l->y.size; y++)
        for (ptrdiff_t c = 0; c < inputs; c++)
            for (ptrdiff_t x = 0; x < l->x.size; x++)
                *offset++ = (y * l->y.dilation * inputs + c) * pitch + phase_offset(x * l->x.dilation, l->x.stride, l->phase_floats);
    for (ptrdiff_t group = groups.begin; group < groups.end; group++) {
        const panel first = panel_find(&l->panels, t, group * panels_in_group(&l->panels));
        ptrdiff_t staged = ys.begin;

        for (ptrdiff_t y = lines.begin; y < lines.end; y++) {
            const range line = {y, y + 1}, wanted = axis_reach(&l->y, line);

            for (staged = greater(staged, wanted.begin); staged < wanted.end; staged++)
                for (ptrdiff_t c = 0; c < inputs; c++)
                    planar_stage_line(l, t, group * inputs + c, staged, t->scratch + l->staged + ((staged - ys.begin) * inputs + c) * pitch);
            w.corner = t->scratch + l->staged + (wanted.begin - ys.begin) * inputs * pitch;
            planar_group_line(l, t, &w, &first, y);
        }
    }
}
