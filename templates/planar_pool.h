/* Pooling of planar images: down the window's lines, then along the line that this gives. */
#pragma once

#include "templates/planar.h"
#include "templates/window.h"

typedef struct {
    view source;
    planar_output out;
    axis y, x;
    int maximum;
    ptrdiff_t padded_height, padded_width;   /* if an average counts padding, and otherwise 0 */
    ptrdiff_t phase_floats;                  /* 0 if the window is the whole plane */
    ptrdiff_t phases, shares, offsets, spare; /* in scratch memory, after the padded line */
} planar_pool_layer;

INLINE vf32 pool_neutral(int maximum) { return vf32_from_bits(vi32_splat(maximum ? -0x800000 : 0)); }

INLINE vf32 pool_plane(const float *from, ptrdiff_t count, int maximum)
{
    vf32 parts[4] = {pool_neutral(maximum), pool_neutral(maximum), pool_neutral(maximum), pool_neutral(maximum)};
    ptrdiff_t i = 0;

    for (; i + 4 * LANES <= count; i += 4 * LANES)
        UNROLL for (int v = 0; v < 4; v++)
            parts[v] = pool_combine(parts[v], vf32_load(from + i + v * LANES), maximum);
    vf32 all = pool_combine(pool_combine(parts[0], parts[1], maximum), pool_combine(parts[2], parts[3], maximum), maximum);

    for (; i < count; i += LANES) {
        const int lanes = (int)lesser(count - i, LANES);
        all = pool_combine(all, vf32_keep_first(vf32_load_first(from + i, lanes), lanes, pool_neutral(maximum)), maximum);
    }
    return maximum ? vf32_max_across(all) : vf32_mul(vf32_sum_across(all), vf32_splat(1 / (float)count));
}

INLINE void pool_line(const planar_pool_layer *l, const task *t, const float *plane, ptrdiff_t y, float *to, int maximum)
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
            value = pool_combine(value, vf32_load_first(top + tap * line_step + x, lanes), maximum);
        vf32_store_first(line + x, value, lanes);
    }
    if (l->x.stride > 1)
        split_phases(t->scratch + l->phases, t->scratch, l->x.stride, l->phase_floats);
    for (ptrdiff_t x = 0; x < outputs; x += LANES) {
        vf32 value = vf32_load(phases + x);

        for (ptrdiff_t tap = 1; tap < taps; tap++)
            value = pool_combine(value, vf32_load(phases + offsets[tap] + x), maximum);
        if (!maximum)
            value = vf32_mul(value, vf32_mul(vf32_load(shares + x), vf32_splat(1 / (float)ys.counted)));
        vf32_store_first(to + x, value, (int)lesser(outputs - x, LANES));
    }
}

INLINE void planar_pool_lines(const planar_pool_layer *l, const task *t, int maximum)
{
    const range lines = strip_of(t, l->out.channels * l->out.height);
    planar_place p = planar_place_of(&l->out, lines.begin);

    for (ptrdiff_t line = lines.begin; line < lines.end; line++, planar_advance(&l->out, &p)) {
        const float *plane = view_at(&l->source, t->spaces, p.image, p.channel * l->y.in * l->x.in);
        float *to = planar_line(&l->out, t, p, t->scratch + l->spare);

        if (l->phase_floats)
            pool_line(l, t, plane, p.y, to, maximum);
        else
            vf32_store_first(to, pool_plane(plane, l->y.in * l->x.in, maximum), 1);
        planar_finish(&l->out, t, p, to);
    }
}

KERNEL void planar_pool_task(const void *layer, const task *t)
{
    const planar_pool_layer *l = layer;

    if (l->phase_floats) {
        fill_floats(t->scratch, l->phases, pool_neutral(l->maximum));
        for (ptrdiff_t tap = 0; tap < l->x.size; tap++)
            ((ptrdiff_t *)(t->scratch + l->offsets))[tap] = phase_offset(tap * l->x.dilation, l->x.stride, l->phase_floats);
        for (ptrdiff_t x = 0; x < l->x.out && !l->maximum; x++)
            t->scratch[l->shares + x] = 1 / (float)pool_window(&l->x, x, l->padded_width).counted;
    }
    if (l->maximum)
        planar_pool_lines(l, t, 1);
    else
        planar_pool_lines(l, t, 0);
}
