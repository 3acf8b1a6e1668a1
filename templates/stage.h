/* Staging copies the inputs of a strip into scratch memory, where they get their zero padding, the
 * elementwise layers that were fused before the convolution, and perhaps a conversion to scaled blocks. */
#pragma once

#include "templates/elementwise.h"
#include "templates/scaled_blocks.h"
#include "templates/window.h"

typedef struct {
    view source;
    const view *operands;
    axis y, x;
    ptrdiff_t image_pixels, channels; /* `y` may span several images */
    const tile_set *tiles; /* null if there is no copying in float32 */
    int plain_copy; /* no layer is fused, and pixels have no gaps between them */
    scaled_blocks scaled;
    ptrdiff_t spare; /* in scratch memory, for floats on their way to be scaled */
    ptrdiff_t pixel_stride; /* of what the convolution reads */
} conv_input;

HELPER int is_staged(const conv_input *in) { return in->tiles || in->plain_copy || in->scaled.convert; }

/* Inputs that can be read with no test for padding. */
typedef struct {
    const float *corner;
    ptrdiff_t y, x, row_stride, pixel_stride;
} patch;

HELPER const float *patch_at(const patch *p, ptrdiff_t y, ptrdiff_t x)
{
    return p->corner + (y - p->y) * p->row_stride + (x - p->x) * p->pixel_stride;
}

/* Stages `count` pixels of a line, or as many of them as a 1x1 filter's stride meets. */
INLINE void stage_pixels(const conv_input *in, const task *t, site at, ptrdiff_t count)
{
    const matrix source = matrix_at(&in->source, t, at.pixel, 0);
    const ptrdiff_t step = in->x.size == 1 && in->x.padding == 0 ? in->x.stride : 1;
    scale_work w = {source.first, at.out, step * source.stride, step * at.out_stride, ceil_div(count, step)};

    if (in->plain_copy) {
        memcpy(at.out, source.first, sizeof(float) * (size_t)(count * source.stride));
    } else if (!in->scaled.convert) {
        elementwise_sweep(in->tiles, source, &at, count, in->channels);
    } else if (!in->tiles) {
        in->scaled.convert(&in->scaled, t, w);
    } else {
        w.from = at.out = t->scratch + in->spare;
        w.from_stride = at.out_stride = round_up(in->channels, LANES);
        w.to_stride = in->pixel_stride;
        for (; count > 0; count -= w.rows, at.pixel += w.rows, w.to += w.rows * w.to_stride) {
            w.rows = lesser(count, LANES);
            elementwise_sweep(in->tiles, matrix_at(&in->source, t, at.pixel, 0), &at, w.rows, in->channels);
            in->scaled.convert(&in->scaled, t, w);
        }
    }
}

KERNEL void stage_rectangle(const conv_input *in, const task *t, range ys, range xs)
{
    const ptrdiff_t stride = in->pixel_stride, width = xs.end - xs.begin;
    const range real_ys = axis_clip(&in->y, ys), real_xs = axis_clip(&in->x, xs);
    const size_t pixel_bytes = sizeof(float) * (size_t)stride;
    site at = {t->spaces, in->operands, 0, 0, NULL, stride};

    for (ptrdiff_t y = ys.begin; y < ys.end; y += in->y.size == 1 ? in->y.stride : 1) {
        float *row = t->scratch + (y - ys.begin) * width * stride;

        if (y < real_ys.begin || y >= real_ys.end || real_xs.begin == real_xs.end) {
            memset(row, 0, (size_t)width * pixel_bytes);
            continue;
        }
        at.pixel = t->image * in->image_pixels + y * in->x.in + real_xs.begin;
        at.out = row + (real_xs.begin - xs.begin) * stride;
        memset(row, 0, (size_t)(real_xs.begin - xs.begin) * pixel_bytes);
        stage_pixels(in, t, at, real_xs.end - real_xs.begin);
        memset(row + (real_xs.end - xs.begin) * stride, 0, (size_t)(xs.end - real_xs.end) * pixel_bytes);
    }
}

/* The rectangle around consecutive places of an image: whole lines, unless all lie in one. */
HELPER void bounding_box(range places, ptrdiff_t width, range *lines, range *columns)
{
    lines->begin = places.begin / width;
    lines->end = (places.end - 1) / width + 1;
    columns->begin = lines->end - lines->begin == 1 ? places.begin % width : 0;
    columns->end = lines->end - lines->begin == 1 ? (places.end - 1) % width + 1 : width;
}

/* Makes the inputs of a rectangle of outputs readable. */
INLINE patch stage_outputs(const conv_input *in, const task *t, range lines, range columns)
{
    const range ys = axis_reach(&in->y, lines), xs = axis_reach(&in->x, columns);
    const ptrdiff_t stride = in->pixel_stride;

    if (!is_staged(in)) {
        const patch source = {view_at(&in->source, t->spaces, t->image * in->image_pixels, 0), 0, 0,
                              in->x.in * stride, stride};
        return source;
    }
    if (t->fresh)
        stage_rectangle(in, t, ys, xs);
    const patch staged = {t->scratch, ys.begin, xs.begin, (xs.end - xs.begin) * stride, stride};
    return staged;
}
