/* Packing: copies filters into panels, with the BatchNorms that follow them folded in. */
#pragma once

#include "templates/affine.h"
#include "templates/scaled_blocks.h"
#include "templates/panels.h"
#include "templates/shuffle.h"

/* A ConvTranspose's filters, [input][output][height][width], as those of a convolution with a set of
 * outputs for each phase. See generator/passes/lower.cpp. */
typedef struct {
    ptrdiff_t outputs, group_outputs, height, width, phases_y, phases_x;
} transposed_filters;

/* One layer's filters, as the parameters have them: [output][channels][height][width]. */
typedef struct {
    ptrdiff_t biases, weights; /* offsets in the parameters */
    ptrdiff_t outputs;
    affine_chain folded;
} filter_source;

/* Those of a step. All its sources but the last have whole vectors of outputs. */
typedef struct {
    const filter_source *sources;
    ptrdiff_t channels, height, width;
    transposed_filters transposed; /* zeros for an ordinary convolution */
} filter_bank;

/* Weight (c, y, x) of a filter goes to row c * channel_step + y * y_step + x * x_step of its panel. */
typedef struct {
    filter_bank filters;
    panel_layout panels;
    ptrdiff_t channel_step, y_step, x_step;
    scaled_blocks scaled;
} conv_pack_layer;

/* Also makes `output` count from the first of that source. */
HELPER const filter_source *source_of(const filter_bank *f, ptrdiff_t *output)
{
    const filter_source *source = f->sources;

    for (; *output >= source->outputs; source++)
        *output -= source->outputs;
    return source;
}

/* The folded scale and bias of `lanes` filters. */
INLINE affine filters_fold(const filter_bank *f, const task *t, ptrdiff_t first, int lanes)
{
    const filter_source *source = source_of(f, &first);
    const ptrdiff_t count = f->transposed.outputs;
    float biases[LANES] = {0};

    for (ptrdiff_t i = 0, output = first; i < lanes; i++, output++)
        memcpy(&biases[i], params_at(t, source->biases + 4 * (count ? output % count : output)), sizeof(float));
    return affine_compose(t, source->folded, first, lanes, vf32_load(biases));
}

HELPER float transposed_weight(const filter_bank *f, const task *t, ptrdiff_t output, ptrdiff_t index)
{
    const transposed_filters *from = &f->transposed;
    const ptrdiff_t phase = output / from->outputs, k = output % from->outputs;
    const ptrdiff_t input = k / from->group_outputs * f->channels + index / (f->height * f->width);
    const ptrdiff_t y = (f->height - 1 - index / f->width % f->height) * from->phases_y + phase / from->phases_x;
    const ptrdiff_t x = (f->width - 1 - index % f->width) * from->phases_x + phase % from->phases_x;
    const ptrdiff_t filter = input * from->group_outputs + k % from->group_outputs;
    float weight = 0;

    if (y < from->height && x < from->width)
        memcpy(&weight, params_at(t, f->sources->weights + 4 * ((filter * from->height + y) * from->width + x)), sizeof weight);
    return weight;
}

/* Reads up to LANES weights, from `index` on, of `lanes` filters: a vector for each weight. */
KERNEL void filters_read(vf32 *weights, const filter_bank *f, const task *t, ptrdiff_t first, int lanes,
                         ptrdiff_t index)
{
    const ptrdiff_t size = f->channels * f->height * f->width;
    const int count = (int)lesser(size - index, LANES);

    if (!f->transposed.outputs) {
        const filter_source *source = source_of(f, &first);

        vf32_load_columns(weights, params_at(t, source->weights + 4 * (first * size + index)), size, lanes, count);
        return;
    }
    for (int i = 0; i < count; i++) {
        float gathered[LANES] = {0};

        for (int lane = 0; lane < lanes; lane++)
            gathered[lane] = transposed_weight(f, t, first + lane, index + i);
        weights[i] = vf32_load(gathered);
    }
}

INLINE void conv_pack_vector(const conv_pack_layer *l, const task *t, const panel *p, ptrdiff_t lane)
{
    const filter_bank *f = &l->filters;
    const int lanes = (int)lesser(p->channels - lane, LANES);
    const affine map = filters_fold(f, t, p->first_channel + lane, lanes);
    vf32 weights[LANES];
    ptrdiff_t index = 0;

    vf32_store(p->rows + lane, map.shift);
    for (ptrdiff_t c = 0; c < f->channels; c++)
        for (ptrdiff_t y = 0; y < f->height; y++)
            for (ptrdiff_t x = 0; x < f->width; x++, index++) {
                const ptrdiff_t row = 1 + c * l->channel_step + y * l->y_step + x * l->x_step;

                if (index % LANES == 0)
                    filters_read(weights, f, t, p->first_channel + lane, lanes, index);
                vf32_store(p->rows + row * p->row_floats + lane, vf32_mul(weights[index % LANES], map.scale));
            }
}

KERNEL void conv_pack_task(const void *layer, const task *t)
{
    const conv_pack_layer *l = layer;
    const range band = band_of(t, panel_count(&l->panels));

    for (ptrdiff_t number = band.begin; number < band.end; number++) {
        const panel p = panel_find(&l->panels, t, number);
        panel floats = p;

        if (l->scaled.convert)
            floats.rows = t->scratch;
        for (ptrdiff_t lane = 0; lane < p.channels; lane += LANES)
            conv_pack_vector(l, t, &floats, lane);
        if (l->scaled.convert) {
            const scale_work taps = {floats.rows + p.row_floats, p.rows + p.row_floats, p.row_floats, p.row_floats,
                                      l->filters.height * l->filters.width};

            memcpy(p.rows, floats.rows, sizeof(float) * (size_t)p.row_floats);
            l->scaled.convert(&l->scaled, t, taps);
        }
    }
}
