/* Pooling of planar images: down the window's lines, then along the line that this gives. */
#pragma once

#include "templates/planar.h"
#include "templates/window.h"

typedef struct {
    view source;
    planar_output out;
    axis y, x;
    reduction how;
    ptrdiff_t padded_height, padded_width;   /* if an average counts padding, and otherwise 0 */
    ptrdiff_t phase_floats;                  /* 0 if the window is the whole plane */
    ptrdiff_t phases, shares, offsets, spare; /* in scratch memory, after the padded line */
} planar_pool_layer;

INLINE vf32 pool_neutral(reduction how) { return vf32_from_bits(vi32_splat(how == BY_MAX ? -0x800000 : 0)); }

INLINE vf32 pool_plane(const float *from, ptrdiff_t count, reduction how)
{
    vf32 parts[4] = {pool_neutral(how), pool_neutral(how), pool_neutral(how), pool_neutral(how)};
    ptrdiff_t i = 0;

    for (; i + 4 * LANES <= count; i += 4 * LANES)
        UNROLL for (int v = 0; v < 4; v++)
            parts[v] = vf32_combine(parts[v], vf32_load(from + i + v * LANES), how);
    vf32 all = vf32_combine(vf32_combine(parts[0], parts[1], how), vf32_combine(parts[2], parts[3], how), how);

    for (; i < count; i += LANES) {
        const int lanes = (int)lesser(count - i, LANES);
        all = vf32_combine(all, vf32_keep_first(vf32_load_first(from + i, lanes), lanes, pool_neutral(how)), how);
    }
    return vf32_mul(vf32_reduce(all, how), vf32_splat(how == BY_SUM ? 1 / (float)count : 1));
}

INLINE void pool_line(const planar_pool_layer *l, const task *t, const float *plane, ptrdiff_t y, float *to, reduction how)
{
    const pool_span ys = pool_window(&l->y, y, l->padded_height);
    const ptrdiff_t width = l->x.in, outputs = l->x.out, taps = l->x.size, line_step = l->y.dilation * width;
    const ptrdiff_t *offsets = (const ptrdiff_t *)(t->scratch + l->offsets);
    const float *top = plane + ys.first * width, *shares = t->scratch + l->shares;
    const float *phases = l->x.stride > 1 ? t->scratch + l->phases : t->scratch;
    float *line = t->scratch + l->x.padding;

    for (ptrdiff_t x = 0; x < width; x += LANES) {
        const int lanes = (int)lesser(width - x, LANES);
        vf32 value = vf32_load_first(top + x, lanes);

        for (ptrdiff_t tap = 1; tap < ys.taps; tap++)
            value = vf32_combine(value, vf32_load_first(top + tap * line_step + x, lanes), how);
        vf32_store_first(line + x, value, lanes);
    }
    if (l->x.stride > 1)
        split_phases(t->scratch + l->phases, t->scratch, l->x.stride, l->phase_floats);
    for (ptrdiff_t x = 0; x < outputs; x += LANES) {
        vf32 value = vf32_load(phases + x);

        for (ptrdiff_t tap = 1; tap < taps; tap++)
            value = vf32_combine(value, vf32_load(phases + offsets[tap] + x), how);
        if (how == BY_SUM)
            value = vf32_mul(value, vf32_mul(vf32_load(shares + x), vf32_splat(1 / (float)ys.counted)));
        vf32_store_first(to + x, value, (int)lesser(outputs - x, LANES));
    }
}

INLINE void planar_pool_lines(const planar_pool_layer *l, const task *t, reduction how)
{
    const range lines = strip_of(t, l->out.channels * l->out.height);
    planar_place p = planar_place_of(&l->out, lines.begin);

    for (ptrdiff_t line = lines.begin; line < lines.end; line++, planar_advance(&l->out, &p)) {
        const float *plane = view_at(&l->source, t->spaces, p.image, p.channel * l->y.in * l->x.in);
        float *to = planar_line(&l->out, t, p, t->scratch + l->spare);

        if (l->phase_floats)
            pool_line(l, t, plane, p.y, to, how);
        else
            vf32_store_first(to, pool_plane(plane, l->y.in * l->x.in, how), 1);
        planar_finish(&l->out, t, p, to);
    }
}

KERNEL void planar_pool_task(const void *layer, const task *t)
{
    const planar_pool_layer *l = layer;

    if (l->phase_floats) {
        fill_floats(t->scratch, l->phases, pool_neutral(l->how));
        for (ptrdiff_t tap = 0; tap < l->x.size; tap++)
            ((ptrdiff_t *)(t->scratch + l->offsets))[tap] = phase_offset(tap * l->x.dilation, l->x.stride, l->phase_floats);
        for (ptrdiff_t x = 0; x < l->x.out && l->how == BY_SUM; x++)
            t->scratch[l->shares + x] = 1 / (float)pool_window(&l->x, x, l->padded_width).counted;
    }
    if (l->how == BY_MAX)
        planar_pool_lines(l, t, BY_MAX);
    else
        planar_pool_lines(l, t, BY_SUM);
}
