/* Softmax across the channels of each pixel. */
#pragma once

#include "runtime/program.h"
#include "templates/math.h"
#include "templates/shuffle.h"

typedef struct {
    view source, result;
    ptrdiff_t pixels, channels;
    int logarithm;
} softmax_layer;

INLINE void softmax_pixel(float *out, const float *in, ptrdiff_t channels, int logarithm)
{
    const ptrdiff_t last = (channels - 1) / LANES * LANES;
    const int last_lanes = (int)(channels - last);
    vf32 tail = vf32_keep_first(vf32_load_first(in + last, last_lanes), last_lanes, vf32_splat(in[0]));
    vf32 largest = tail;

    for (ptrdiff_t c = 0; c < last; c += LANES)
        largest = vf32_max(largest, vf32_load(in + c));
    largest = vf32_max_across(largest);

    tail = vf32_keep_first(vf32_small_exp(vf32_sub(tail, largest)), last_lanes, vf32_splat(0));
    vf32 sum = tail;
    for (ptrdiff_t c = 0; c < last; c += LANES) {
        const vf32 e = vf32_small_exp(vf32_sub(vf32_load(in + c), largest));
        vf32_store(out + c, e);
        sum = vf32_add(sum, e);
    }

    sum = vf32_sum_across(sum);
    if (logarithm) {
        /* The product carries a NaN, which the logarithm would drop. */
        const vf32 log_sum = vf32_fma(sum, vf32_splat(0), vf32_log(sum));

        for (ptrdiff_t c = 0; c < channels; c += LANES) {
            const int lanes = (int)lesser(channels - c, LANES);
            vf32_store_first(out + c, vf32_sub(vf32_sub(vf32_load_first(in + c, lanes), largest), log_sum), lanes);
        }
        return;
    }
    const vf32 scale = vf32_div(vf32_splat(1), sum);
    for (ptrdiff_t c = 0; c < last; c += LANES)
        vf32_store(out + c, vf32_mul(vf32_load(out + c), scale));
    vf32_store_first(out + last, vf32_mul(tail, scale), last_lanes);
}

KERNEL void softmax_task(const void *layer, const task *t)
{
    const softmax_layer *l = layer;
    const range pixels = strip_of(t, l->pixels);

    for (ptrdiff_t p = pixels.begin; p < pixels.end; p++)
        softmax_pixel(view_at(&l->result, t->spaces, p, 0), view_at(&l->source, t->spaces, p, 0), l->channels,
                      l->logarithm);
}
