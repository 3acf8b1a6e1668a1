/* Resampling of planar images: a weighted sum of lines, and then of pieces of that line. */
#pragma once

#include "templates/planar.h"
#include "templates/taps.h"

/* Adds weighted floats from `offset` on to a vector of outputs, but for lanes whose index is negative.
 * An offset of -1 stands for the fill. */
typedef struct {
    ptrdiff_t offset;
    int is_all; /* it is the vector's only piece, and its weights are 1 */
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
    const int32_t *starts; /* of each vector's pieces */
    const piece *pieces;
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
    return vf32_permute(vf32_load(line + p->offset), vi32_and(vi32_load(p->lanes), vi32_splat(LANES - 1)));
}

INLINE void resample_along(const planar_resample_layer *l, float *to, const float *line)
{
    const ptrdiff_t width = l->out.width;
    const piece *const pieces = l->pieces, *next = pieces;
    const int32_t *end = l->starts + 1;

    for (ptrdiff_t x = 0; x < width; x += LANES, end++) {
        vf32 sum = vf32_splat(0);

        if (next->is_all)
            sum = piece_values(next++, line, l->fill);
        else
            for (; next < pieces + *end; next++)
                sum = vf32_if_less(vf32_convert(vi32_load(next->lanes)), vf32_splat(0), sum,
                                   vf32_fma(piece_values(next, line, l->fill), vf32_load(next->weights), sum));
        vf32_store_first(to + x, sum, (int)lesser(width - x, LANES));
    }
}

KERNEL void planar_resample_task(const void *layer, const task *t)
{
    const planar_resample_layer *l = layer;
    const range lines = strip_of(t, l->out.channels * l->out.height);
    const ptrdiff_t pitch = round_up(l->in_width, LANES);
    planar_place p = planar_place_of(&l->out, lines.begin);
    const float *last_source = NULL, *last_line = NULL;

    for (ptrdiff_t line = lines.begin; line < lines.end; line++, planar_advance(&l->out, &p)) {
        const float *plane = view_at(&l->source, t->spaces, p.image, p.channel * l->in_pixels);
        const tap *first = l->y.taps + l->y.starts[p.y], *end = l->y.taps + l->y.starts[p.y + 1];
        const float *source = end - first == 1 && first->weight == 1 ? plane + first->offset : NULL;
        float *to = planar_line(&l->out, t, p, t->scratch + l->spare);

        if (first == end) {
            fill_floats(to, l->out.width, vf32_splat(l->fill));
        } else if (source && source == last_source) {
            memmove(to, last_line, sizeof(float) * (size_t)l->out.width);
        } else if (source && l->planes == 1 && l->in_width >= LANES) {
            resample_along(l, to, source);
        } else {
            for (ptrdiff_t i = 0; i < l->planes; i++)
                resample_down(t->scratch + i * pitch, plane + i * l->plane_step, l->in_width, first, end);
            resample_along(l, to, t->scratch);
        }
        last_source = source, last_line = to;
        planar_finish(&l->out, t, p, to);
    }
}
