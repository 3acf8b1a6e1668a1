/* QuantizedLinear. A task takes a band of panels and the whole batch, so weights are read once. */
#pragma once

#include "templates/elementwise.h"
#include "templates/quant_product.h"
#include "templates/quant_weights.h"

typedef void quant_function(const void *work);

typedef struct {
    quant_weights weights;
    view records, sibling_records, result;
    const view *operands;
    ptrdiff_t digits, record_bytes, chunk_blocks;
    ptrdiff_t unpacked; /* its offset in scratch memory, after the sums */
    /* By number of rows. One with no `packed` function is cut into tiles that have a `multiply`. */
    quant_function *packed[MOST_QUANT_ROWS + 1], *unpack, *multiply[MOST_QUANT_ROWS + 1];
    ptrdiff_t tile_rows;
    const tile_set *tiles;
} quant_layer;

INLINE void quant_chunks(const quant_layer *l, quant_work w, ptrdiff_t rows)
{
    const ptrdiff_t block_words = l->weights.f.words * PANEL_CHANNELS, blocks = w.blocks;
    const ptrdiff_t tiles = ceil_div(rows, l->tile_rows);
    const char *records = w.records;
    float *sums = w.sums;

    w.ahead_lines = ceil_div(4 * block_words, CACHE_LINE * tiles);
    for (ptrdiff_t block = 0; block < blocks; block += w.blocks) {
        w.blocks = lesser(l->chunk_blocks, blocks - block);
        l->unpack(&w);
        w.words += w.blocks * block_words;
        w.ahead = (uintptr_t)w.words + 4096;
        for (ptrdiff_t row = 0, height; row < rows; row += height) {
            for (height = lesser(l->tile_rows, rows - row); !l->multiply[height];)
                height--;
            w.records = records + block * w.record_step + row * l->record_bytes;
            w.sums = sums + row * PANEL_CHANNELS;
            l->multiply[height](&w);
            w.ahead += (uintptr_t)(w.blocks * w.ahead_lines * CACHE_LINE);
        }
    }
}

/* Adds up each image's digits, applies the multiplier and the bias, and runs the fused layers. */
INLINE void quant_finish(const quant_layer *l, const task *t, ptrdiff_t channel)
{
    const vf32 multiplier = vf32_splat(quant_header_at(&l->weights, t)->multiplier);
    const float *biases = constants_at(t, l->weights.biases + channel);
    const matrix totals = {t->scratch, l->digits * PANEL_CHANNELS};
    site at = site_in(t, l->operands, &l->result);

    for (ptrdiff_t image = 0; image < t->batch; image++)
        UNROLL for (int c = 0; c < PANEL_CHANNELS; c += LANES) {
            float *sums = t->scratch + image * totals.stride + c;
            vf32 sum = vf32_load(sums);

            for (ptrdiff_t digit = 1; digit < l->digits; digit++)
                sum = vf32_add(sum, vf32_load(sums + digit * PANEL_CHANNELS));
            vf32_store(sums, vf32_fma(sum, multiplier, vf32_load(biases + c)));
        }
    site_move(&at, &l->result, 0, channel);
    elementwise_sweep(l->tiles, totals, &at, t->batch, lesser(PANEL_CHANNELS, l->weights.outputs - channel));
}

KERNEL void quant_task(const void *layer, const task *t)
{
    const quant_layer *l = layer;
    const quant_header *header = quant_header_at(&l->weights, t);
    const range band = band_of(t, quant_panels(&l->weights));
    const ptrdiff_t rows = t->batch * l->digits;
    quant_work w = {.blocks = l->weights.blocks, .unpacked = t->scratch + l->unpacked, .sums = t->scratch};

    w.records = (const char *)view_at(header->as_sibling ? &l->sibling_records : &l->records, t->spaces, 0, 0);
    w.record_step = rows * l->record_bytes;
    for (ptrdiff_t number = band.begin; number < band.end; number++) {
        w.words = quant_block_at(&l->weights, t, number * PANEL_VECTORS, 0);
        for (ptrdiff_t i = 0; i < rows * PANEL_VECTORS; i++)
            vf32_store(w.sums + i * LANES, vf32_splat(0));
        for (w.table = header->tables; w.table < header->tables + header->passes; w.table++)
            if (rows <= MOST_QUANT_ROWS && l->packed[rows])
                l->packed[rows](&w);
            else
                quant_chunks(l, w, rows);
        quant_finish(l, t, number * PANEL_CHANNELS);
    }
}
