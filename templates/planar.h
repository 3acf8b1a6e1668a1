/* What the kernels for planar images share. Their vectors run along a line, which suits images with too
 * few channels to fill one, and spares the caller's tensors a conversion. */
#pragma once

#include "templates/elementwise.h"
#include "templates/shuffle.h"

typedef struct {
    view result;
    const view *operands;
    ptrdiff_t channels, height, width;
    const tile_set *tiles; /* null if no layer is fused */
} planar_output;

/* A line of the result. */
typedef struct {
    ptrdiff_t image, channel, y;
} planar_place;

/* Lines are numbered through the channels and the batch. */
HELPER planar_place planar_place_of(const planar_output *o, ptrdiff_t line)
{
    const planar_place p = {line / o->height / o->channels, line / o->height % o->channels, line % o->height};
    return p;
}

HELPER void planar_advance(const planar_output *o, planar_place *p)
{
    if (++p->y < o->height)
        return;
    p->y = 0;
    if (++p->channel == o->channels)
        p->channel = 0, p->image++;
}

HELPER ptrdiff_t planar_offset(const planar_output *o, planar_place p) { return (p.channel * o->height + p.y) * o->width; }

/* Where to make a line: in its place, unless fused layers have yet to see it. */
HELPER float *planar_line(const planar_output *o, const task *t, planar_place p, float *spare)
{
    return o->tiles ? spare : view_at(&o->result, t->spaces, p.image, planar_offset(o, p));
}

/* Takes a line through the fused layers to its place. */
INLINE void planar_finish(const planar_output *o, const task *t, planar_place p, const float *line)
{
    const matrix from = {line, 0};
    site at = site_in(t, o->operands, &o->result);

    if (!o->tiles)
        return;
    site_move(&at, &o->result, p.image, planar_offset(o, p));
    elementwise_sweep(o->tiles, from, &at, 1, o->width);
}

INLINE void fill_floats(float *to, ptrdiff_t count, vf32 value)
{
    for (ptrdiff_t i = 0; i < count; i += LANES)
        vf32_store_first(to + i, value, (int)lesser(count - i, LANES));
}

INLINE void split_by(float *to, const float *line, ptrdiff_t stride, ptrdiff_t phase_floats)
{
    for (ptrdiff_t phase = 0; phase < stride; phase++) {
        const vf32 places = vf32_mul(vf32_convert(vi32_lane_numbers()), vf32_splat((float)stride));
        const vi32 lanes = vi32_round(places);

        for (ptrdiff_t i = 0; i < phase_floats; i += LANES) {
            const float *from = line + i * stride + phase;
            vf32 x = vf32_permute(vf32_load(from), lanes);

            for (ptrdiff_t v = 1; v < stride; v++)
                x = vf32_if_less(places, vf32_splat((float)(v * LANES)), x, vf32_permute(vf32_load(from + v * LANES), lanes));
            vf32_store(to + phase * phase_floats + i, x);
        }
    }
}

/* Deals a line out to `stride` phases of whole vectors, so that a strided window's tap reads consecutive
 * floats. It reads `stride` floats past the end. */
KERNEL void split_phases(float *to, const float *line, ptrdiff_t stride, ptrdiff_t phase_floats)
{
    if (stride == 2)
        split_by(to, line, 2, phase_floats);
    else
        split_by(to, line, stride, phase_floats);
}

HELPER ptrdiff_t phase_offset(ptrdiff_t x, ptrdiff_t stride, ptrdiff_t phase_floats)
{
    return x % stride * phase_floats + x / stride;
}
