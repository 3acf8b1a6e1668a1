/* Staging copies the inputs of a strip into scratch memory, where they get their zero padding and
 * the elementwise layers that were fused before the convolution. */
#pragma once

#include "templates/elementwise.h"
#include "templates/window.h"

typedef struct {
    view source;
    const view *operands;
    axis y, x;
    ptrdiff_t channels;
    const tile_set *tiles;  /* null if the source is read where it lies */
    ptrdiff_t pixel_stride; /* of what the convolution reads */
} conv_input;

/* Inputs that can be read with no test for padding. */
typedef struct {
    const float *corner;
    ptrdiff_t y, x, row_stride, pixel_stride;
} patch;

HELPER const float *patch_at(const patch *p, ptrdiff_t y, ptrdiff_t x)
{
    return p->corner + (y - p->y) * p->row_stride + (x - p->x) * p->pixel_stride;
}

KERNEL void stage_rectangle(const conv_input *in, const task *t, range ys, range xs)
{
    const ptrdiff_t stride = in->pixel_stride, width = xs.end - xs.begin;
    const range real_ys = axis_clip(&in->y, ys), real_xs = axis_clip(&in->x, xs);
    const size_t pixel_bytes = sizeof(float) * (size_t)stride;
    site at = {t->spaces, in->operands, 0, 0, NULL, stride};

    for (ptrdiff_t y = ys.begin; y < ys.end; y++) {
        float *row = t->scratch + (y - ys.begin) * width * stride;

        if (y < real_ys.begin || y >= real_ys.end || real_xs.begin == real_xs.end) {
            memset(row, 0, (size_t)width * pixel_bytes);
            continue;
        }
        at.pixel = (t->image * in->y.in + y) * in->x.in + real_xs.begin;
        at.out = row + (real_xs.begin - xs.begin) * stride;
        memset(row, 0, (size_t)(real_xs.begin - xs.begin) * pixel_bytes);
        elementwise_sweep(in->tiles, matrix_at(&in->source, t, at.pixel, 0), &at, real_xs.end - real_xs.begin,
                          in->channels);
        memset(row + (real_xs.end - xs.begin) * stride, 0, (size_t)(xs.end - real_xs.end) * pixel_bytes);
    }
}

/* Makes the inputs of consecutive outputs readable: those of whole lines, unless all lie in one. */
INLINE patch stage_outputs(const conv_input *in, const task *t, range outputs)
{
    const ptrdiff_t width = in->x.out;
    const range lines = {outputs.begin / width, (outputs.end - 1) / width + 1};
    const range within_line = {outputs.begin % width, (outputs.end - 1) % width + 1}, whole_line = {0, width};
    const range ys = axis_reach(&in->y, lines);
    const range xs = axis_reach(&in->x, lines.end - lines.begin == 1 ? within_line : whole_line);
    const ptrdiff_t stride = in->pixel_stride;

    if (!in->tiles) {
        const patch source = {view_at(&in->source, t->spaces, t->image * in->y.in * in->x.in, 0), 0, 0,
                              in->x.in * stride, stride};
        return source;
    }
    if (t->fresh)
        stage_rectangle(in, t, ys, xs);
    const patch staged = {t->scratch, ys.begin, xs.begin, (xs.end - xs.begin) * stride, stride};
    return staged;
}
