/* FullyConnected for one image. Its time is that of reading the weights, so it skips those of inputs
 * that are zero, as about half are after a ReLU. */
#pragma once

#include "templates/fetch.h"
#include "templates/panels.h"
#include "templates/tile.h"

typedef struct {
    view source, result;
    const view *operands;
    ptrdiff_t pixels, channels;
    panel_layout panels;
    const tile_set *tiles;
} sparse_row_layer;

typedef struct {
    float value;
    uint32_t row;
} live_input;

/* The list of inputs goes on for FETCH_LINES more, which are only fetched. */
enum { FETCH_LINES = 96 };

typedef struct {
    ptrdiff_t count;
    live_input inputs[];
} live_list;

typedef struct {
    const live_list *list;
    const float *panel;
} sparse_work;

INLINE void sparse_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const sparse_work *w = work;
    const int lines = (int)ceil_div(VECTORS * LANES * 4, CACHE_LINE);
    const live_input *input = w->list->inputs, *const end = input + w->list->count;

    (void)at;
    tile_read(t, rows, VECTORS * LANES, w->panel, 0);
    ROLLED for (; input != end; input++) {
        const float *weights = w->panel + (size_t)input->row * VECTORS * LANES;
        const uintptr_t later = (uintptr_t)w->panel + sizeof(float) * input[FETCH_LINES / lines].row * VECTORS * LANES;

        UNROLL for (int line = 0; line < lines; line++)
            PREFETCH_FAR(later + (uintptr_t)line * CACHE_LINE);
        EACH_CELL CELL = vf32_fma(vf32_splat(input->value), vf32_load(weights + v * LANES), CELL);
    }
}

/* Where several streams are faster than one, the parts of a pixel take turns. */
HELPER void list_live_inputs(const sparse_row_layer *l, const task *t, live_list *list)
{
    const ptrdiff_t channels = l->channels, part = ceil_div(channels, FETCH_STREAMS);
    live_input *next = list->inputs;
    uint32_t row = 1;

    for (ptrdiff_t pixel = 0; pixel < l->pixels; pixel++, row += (uint32_t)channels) {
        const float *in = view_at(&l->source, t->spaces, pixel, 0);

        for (ptrdiff_t first = 0; first < part; first++)
            UNROLL for (int stream = 0; stream < FETCH_STREAMS; stream++) {
                const ptrdiff_t c = first + stream * part;
                uint32_t bits;

                if (c >= channels)
                    break;
                memcpy(&bits, in + c, sizeof bits);
                memcpy(&next->value, &bits, sizeof bits);
                next->row = row + (uint32_t)c;
                next += bits << 1 != 0;
            }
    }
    list->count = next - list->inputs;
    /* The rows past a panel's end are the first of the next. */
    for (uint32_t i = 0; i < FETCH_LINES; i++)
        next[i].row = row + i % FETCH_STREAMS * (uint32_t)part + i / FETCH_STREAMS;
}

KERNEL void sparse_row_task(const void *layer, const task *t)
{
    const sparse_row_layer *l = layer;
    const range band = band_of(t, panel_count(&l->panels));
    live_list *list = (live_list *)t->scratch;
    site at = site_in(t, l->operands, &l->result);

    if (t->fresh)
        list_live_inputs(l, t, list);
    for (ptrdiff_t number = band.begin; number < band.end; number++) {
        const panel p = panel_find(&l->panels, t, number);
        const sparse_work w = {list, p.rows};

        site_move(&at, &l->result, 0, p.first_channel);
        tiles_for(l->tiles, p.channels)[1](&at, &w);
    }
}
