/* Packing: finds each input channel's largest weight, for templates/crossed.h. */
#pragma once

#include "templates/conv_pack.h"

enum { GAIN_CHANNELS = 128 };

typedef struct {
    filter_bank filters;
    ptrdiff_t outputs, gains;
} gains_pack_layer;

/* The limits keep a gain and its reciprocal normal numbers. */
INLINE void gains_pack_channels(const gains_pack_layer *l, const task *t, ptrdiff_t first, ptrdiff_t count)
{
    const ptrdiff_t taps = l->filters.height * l->filters.width;
    vf32 largest[GAIN_CHANNELS], weights[LANES];

    for (ptrdiff_t c = 0; c < GAIN_CHANNELS; c++)
        largest[c] = vf32_splat(0x1p-100f);
    for (ptrdiff_t output = 0; output < l->outputs; output += LANES) {
        const int lanes = (int)lesser(l->outputs - output, LANES);
        const vf32 scale = vf32_keep_first(filters_fold(&l->filters, t, output, lanes).scale, lanes, vf32_splat(0));

        for (ptrdiff_t c = 0, index = 0; c < count; c++)
            for (ptrdiff_t tap = 0; tap < taps; tap++, index++) {
                if (index % LANES == 0)
                    filters_read(weights, &l->filters, t, output, lanes, first * taps + index);
                largest[c] = vf32_max(largest[c], vf32_abs(vf32_mul(weights[index % LANES], scale)));
            }
    }
    for (ptrdiff_t c = 0; c < round_up(count, LANES); c++)
        vf32_store_first(constants_at(t, l->gains + first + c), vf32_min(vf32_reduce(largest[c], BY_MAX), vf32_splat(0x1p100f)), 1);
}

KERNEL void gains_pack_task(const void *layer, const task *t)
{
    const gains_pack_layer *l = layer;
    const range band = band_of(t, ceil_div(l->filters.channels, GAIN_CHANNELS));

    for (ptrdiff_t first = band.begin * GAIN_CHANNELS; first < band.end * GAIN_CHANNELS; first += GAIN_CHANNELS)
        gains_pack_channels(l, t, first, lesser(GAIN_CHANNELS, l->filters.channels - first));
}
