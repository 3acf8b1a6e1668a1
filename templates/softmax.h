/* Softmax across the channels of each pixel. The lines of a planar image can stand in for pixels. */
#pragma once

#include "runtime/program.h"
#include "templates/math.h"
#include "templates/shuffle.h"

typedef struct {
    view source, result;
    ptrdiff_t pixels, channels;
    int of_lines, logarithm;
} softmax_layer;

/* Each pass over a pixel waits for the last to end, so several pixels take it in turn. */
enum { SOFTMAX_PIXELS = 8 };

/* The channels after the last whole vector, or that one. */
INLINE vf32 softmax_tail(const float *in, ptrdiff_t last, int lanes)
{
    return vf32_keep_first(vf32_load_first(in + last, lanes), lanes, vf32_splat(in[0]));
}

INLINE void softmax_pixels(const softmax_layer *l, const task *t, ptrdiff_t image, ptrdiff_t first, ptrdiff_t count)
{
    const ptrdiff_t channels = l->channels, last = (channels - 1) / LANES * LANES;
    const ptrdiff_t in_stride = l->of_lines ? channels : l->source.stride, out_stride = l->of_lines ? channels : l->result.stride;
    const int last_lanes = (int)(channels - last);
    const float *const in = view_at(&l->source, t->spaces, image, first * in_stride);
    float *const out = view_at(&l->result, t->spaces, image, first * out_stride);
    vf32 largest[SOFTMAX_PIXELS], tails[SOFTMAX_PIXELS], sums[SOFTMAX_PIXELS];

    for (ptrdiff_t p = 0; p < count; p++) {
        vf32 most = tails[p] = softmax_tail(in + p * in_stride, last, last_lanes);

        for (ptrdiff_t c = 0; c < last; c += LANES)
            most = vf32_max(most, vf32_load(in + p * in_stride + c));
        largest[p] = vf32_reduce(most, BY_MAX);
    }
    for (ptrdiff_t p = 0; p < count; p++) {
        vf32 sum = tails[p] = vf32_keep_first(vf32_small_exp(vf32_sub(tails[p], largest[p])), last_lanes, vf32_splat(0));

        for (ptrdiff_t c = 0; c < last; c += LANES) {
            const vf32 e = vf32_small_exp(vf32_sub(vf32_load(in + p * in_stride + c), largest[p]));

            vf32_store(out + p * out_stride + c, e);
            sum = vf32_add(sum, e);
        }
        sums[p] = sum;
    }
    for (ptrdiff_t p = 0; p < count && l->logarithm; p++) {
        /* The product carries a NaN, which the logarithm would drop. */
        const vf32 sum = vf32_reduce(sums[p], BY_SUM), log_sum = vf32_fma(sum, vf32_splat(0), vf32_log(sum));

        for (ptrdiff_t c = 0; c < channels; c += LANES) {
            const int lanes = (int)lesser(channels - c, LANES);
            const vf32 x = vf32_load_first(in + p * in_stride + c, lanes);

            vf32_store_first(out + p * out_stride + c, vf32_sub(vf32_sub(x, largest[p]), log_sum), lanes);
        }
    }
    for (ptrdiff_t p = 0; p < count && !l->logarithm; p++) {
        const vf32 scale = vf32_div(vf32_splat(1), vf32_reduce(sums[p], BY_SUM));

        for (ptrdiff_t c = 0; c < last; c += LANES)
            vf32_store(out + p * out_stride + c, vf32_mul(vf32_load(out + p * out_stride + c), scale));
        vf32_store_first(out + p * out_stride + last, vf32_mul(tails[p], scale), last_lanes);
    }
}

KERNEL void softmax_task(const void *layer, const task *t)
{
    const softmax_layer *l = layer;
    const range pixels = strip_of(t, l->pixels);
    const ptrdiff_t run = l->of_lines ? l->pixels : pixels.end; /* pixels that are evenly spaced */

    for (ptrdiff_t image = pixels.begin / run; image * run < pixels.end; image++) {
        const range own = range_within(pixels, image, run);

        for (ptrdiff_t p = own.begin; p < own.end; p += SOFTMAX_PIXELS)
            softmax_pixels(l, t, image, p, lesser(own.end - p, SOFTMAX_PIXELS));
    }
}
