/* Packing: turns BatchNorm and Scale layers into one scale and one shift for each channel. */
#pragma once

#include "runtime/program.h"

/* Offsets of a layer's fields in the parameters. A Scale layer has an epsilon of 0, and no means
 * or variances. */
typedef struct {
    ptrdiff_t scales, shifts, means, variances;
    float epsilon;
} affine_params;

/* Layers that apply one after the other. */
typedef struct {
    const affine_params *layers;
    ptrdiff_t count;
} affine_chain;

/* x * scale + shift */
typedef struct {
    vf32 scale, shift;
} affine;

INLINE vf32 params_load(const task *t, ptrdiff_t field, ptrdiff_t index, int lanes)
{
    return vf32_load_first(params_at(t, field + 4 * index), lanes);
}

/* The map that adds `shift` and then applies the chain, for `lanes` channels. */
INLINE affine affine_compose(const task *t, affine_chain chain, ptrdiff_t channel, int lanes, vf32 shift)
{
    affine map = {vf32_splat(1), shift};

    for (const affine_params *p = chain.layers; chain.count > 0; chain.count--, p++) {
        vf32 scale = params_load(t, p->scales, channel, lanes);

        if (p->epsilon > 0) {
            const vf32 variance = params_load(t, p->variances, channel, lanes);

            scale = vf32_div(scale, vf32_sqrt(vf32_add(variance, vf32_splat(p->epsilon))));
            map.shift = vf32_sub(map.shift, params_load(t, p->means, channel, lanes));
        }
        map.scale = vf32_mul(map.scale, scale);
        map.shift = vf32_fma(map.shift, scale, params_load(t, p->shifts, channel, lanes));
    }
    return map;
}

typedef struct {
    affine_chain chain;
    ptrdiff_t channels, scales, shifts; /* the last two in the constants */
} affine_layer;

KERNEL void affine_task(const void *layer, const task *t)
{
    const affine_layer *l = layer;

    for (ptrdiff_t c = 0; c < l->channels; c += LANES) {
        const affine map = affine_compose(t, l->chain, c, (int)lesser(l->channels - c, LANES), vf32_splat(0));

        vf32_store(constants_at(t, l->scales + c), map.scale);
        vf32_store(constants_at(t, l->shifts + c), map.shift);
    }
}
