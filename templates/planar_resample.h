/* Resampling of planar images: a weighted sum of lines, and then of pieces of that line. */
#pragma once

#include "templates/planar.h"
#include "templates/taps.h"

/* Adds weighted floats from `offset` on to a vector of outputs, but for lanes whose index is negative.
 * An offset of -1 stands for the fill. */
typedef struct {
    ptrdiff_t offset;
    int32_t lanes[LANES];
    float weights[LANES];
} piece;

/* The x taps may read several planes. The sum of lines has one for each. */
typedef struct {
    view source;
    planar_output out;
    tap_table y;
    ptrdiff_t in_width, in_pixels;
    ptrdiff_t planes, plane_step;
    const int32_t *starts; /* of each vector's pieces, unless it picks */
    const piece *pieces;
    void (*pick)(const void *work); /* pick_lines(), or null */
    float fill;
    ptrdiff_t spare; /* in scratch memory, after the sum of lines */
} planar_resample_layer;

INLINE void resample_down(float *to, const float *from, ptrdiff_t width, const tap *first, const tap *end)
{
    for (ptrdiff_t x = 0; x < width; x += LANES) {
        vf32 sum = vf32_splat(0);

        for (const tap *y = first; y < end; y++)
            sum = vf32_fma(vf32_load_first(from + y->offset + x, (int)lesser(width - x, LANES)), vf32_splat(y->weight), sum);
        vf32_store(to + x, sum);
    }
}

INLINE vf32 piece_values(const piece *p, const float *line, float fill)
{
    if (p->offset < 0)
        return vf32_splat(fill);
    return vf32_permute(vf32_load(line + p->offset), vi32_load(p->lanes));
}

enum { PICKED_LINES = 4 };

typedef struct {
    const piece *pieces;
    ptrdiff_t width;
    float fill, *to;
    int count; /* 1 or PICKED_LINES */
    const float *lines[PICKED_LINES];
} pick_work;

INLINE void pick_along(pick_work w, int count, int fills)
{
    const piece *p = w.pieces;

    for (ptrdiff_t x = 0; x < w.width; x += LANES, p++) {
        const vi32 lanes = vi32_load(p->lanes);
        const ptrdiff_t offset = p->offset;
        vf32 values[PICKED_LINES];

        UNROLL for (int i = 0; i < count; i++) {
            values[i] = i > 0 && w.lines[i] == w.lines[i - 1] ? values[i - 1] : vf32_permute(vf32_load(w.lines[i] + offset), lanes);
            if (fills)
                values[i] = vf32_if_less(vf32_convert(lanes), vf32_splat(0), vf32_splat(w.fill), values[i]);
        }
        UNROLL for (int i = 0; i < count; i++)
            vf32_store_first(w.to + i * w.width + x, values[i], (int)lesser(w.width - x, LANES));
    }
}

/* Each vector has one piece of weights 1, whose negative lanes stand for the fill. Consecutive lines of the result
 * share the work on it. */
INLINE void pick_lines(const void *work, int fills)
{
    const pick_work *w = work;

    if (w->count == 1)
        pick_along(*w, 1, fills);
    else
        pick_along(*w, PICKED_LINES, fills);
}

INLINE void resample_along(const planar_resample_layer *l, float *to, const float *line)
{
    const ptrdiff_t width = l->out.width;
    const piece *const pieces = l->pieces, *next = pieces;
    const int32_t *end = l->starts + 1;

    if (l->pick) {
        const pick_work w = {pieces, width, l->fill, to, 1, {line}};

        l->pick(&w);
        return;
    }
    for (ptrdiff_t x = 0; x < width; x += LANES, end++) {
        vf32 sum = vf32_splat(0);

        for (; next < pieces + *end; next++)
            sum = vf32_if_less(vf32_convert(vi32_load(next->lanes)), vf32_splat(0), sum,
                               vf32_fma(piece_values(next, line, l->fill), vf32_load(next->weights), sum));
        vf32_store_first(to + x, sum, (int)lesser(width - x, LANES));
    }
}

/* The line of the plane of which line y of the result is made, if that is one and can be read where it lies. */
HELPER const float *sole_line(const planar_resample_layer *l, const float *plane, ptrdiff_t y)
{
    const tap *first = l->y.taps + l->y.starts[y];
    const int is_sole = l->y.starts[y + 1] - l->y.starts[y] == 1 && first->weight == 1;

    return is_sole && l->planes == 1 && l->in_width >= LANES ? plane + first->offset : NULL;
}

/* Some lines of one plane. The layer is a copy, which no store can change. */
INLINE void resample_plane(const planar_resample_layer *l, const task *t, planar_place p, ptrdiff_t end_y)
{
    const ptrdiff_t pitch = round_up(l->in_width, LANES), step = l->out.tiles ? 0 : l->out.width;
    const float *plane = view_at(&l->source, t->spaces, p.image, p.channel * l->in_pixels);
    float *to = planar_line(&l->out, t, p, t->scratch + l->spare);

    for (; p.y < end_y; p.y++, to += step) {
        const tap *first = l->y.taps + l->y.starts[p.y], *end = l->y.taps + l->y.starts[p.y + 1];
        pick_work w = {l->pieces, l->out.width, l->fill, to, PICKED_LINES, {sole_line(l, plane, p.y)}};
        int together = l->pick && !l->out.tiles && w.lines[0] && p.y + PICKED_LINES <= end_y;

        UNROLL for (int i = 1; i < PICKED_LINES; i++)
            together = together && (w.lines[i] = sole_line(l, plane, p.y + i)) != NULL;
        if (together) {
            l->pick(&w);
            p.y += PICKED_LINES - 1;
            to += (PICKED_LINES - 1) * step;
        } else if (first == end) {
            fill_floats(to, l->out.width, vf32_splat(l->fill));
        } else if (w.lines[0]) {
            resample_along(l, to, w.lines[0]);
        } else {
            for (ptrdiff_t i = 0; i < l->planes; i++)
                resample_down(t->scratch + i * pitch, plane + i * l->plane_step, l->in_width, first, end);
            resample_along(l, to, t->scratch);
        }
        planar_finish(&l->out, t, p, to);
    }
}

KERNEL void planar_resample_task(const void *layer, const task *t)
{
    const planar_resample_layer l = *(const planar_resample_layer *)layer;
    const range lines = strip_of(t, l.out.channels * l.out.height);

    for (ptrdiff_t plane = lines.begin / l.out.height; plane * l.out.height < lines.end; plane++) {
        const range own = range_within(lines, plane, l.out.height);
        const planar_place p = {plane / l.out.channels, plane % l.out.channels, own.begin};

        resample_plane(&l, t, p, own.end);
    }
}
