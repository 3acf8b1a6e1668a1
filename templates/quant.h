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
    ptrdiff_t packed_rows; /* up to here the weights are not unpacked */
    /* By number of rows. */
    quant_function *packed[MOST_QUANT_ROWS + 1], *unpack, *multiply[MOST_QUANT_ROWS + 1];
    ptrdiff_t tile_rows;
    const tile_set *tiles;
} quant_layer;

/* One or two tiles that each decode for themselves. Two take turns, so that the second finds its
 * weights in L1 and memory is never idle for long. */
INLINE void quant_packed(const quant_layer *l, quant_work first, ptrdiff_t images)
{
    const ptrdiff_t rows = images * l->digits, upper = ceil_div(images, 2) * l->digits;
    const ptrdiff_t blocks = first.blocks, turn = ceil_div(256, l->weights.f.block);

    if (rows <= MOST_QUANT_ROWS && l->packed[rows]) {
        l->packed[rows](&first);
        return;
    }
    for (ptrdiff_t block = 0; block < blocks; block += turn) {
        quant_work second = first;

        first.blocks = second.blocks = lesser(turn, blocks - block);
        second.records += upper * l->record_bytes;
        second.sums += upper * PANEL_CHANNELS;
        l->packed[upper](&first);
        l->packed[rows - upper](&second);
        first.words += first.blocks * l->weights.f.words * PANEL_CHANNELS;
        first.records += first.blocks * first.record_step;
    }
}

INLINE void quant_chunks(const quant_layer *l, quant_work w, ptrdiff_t rows)
{
    const ptrdiff_t block_words = l->weights.f.words * PANEL_CHANNELS, blocks = w.blocks;
    const ptrdiff_t tiles = ceil_div(rows, l->tile_rows);
    const char *records = w.records;
    float *sums = w.sums;

    w.ahead_step = (uintptr_t)ceil_div(CACHE_LINE, tiles);
    for (ptrdiff_t block = 0; block < blocks; block += w.blocks) {
        w.blocks = lesser(l->chunk_blocks, blocks - block);
        l->unpack(&w);
        w.words += w.blocks * block_words;
        w.ahead = (uintptr_t)w.words + FETCH_DISTANCE;
        for (ptrdiff_t row = 0, height; row < rows; row += height) {
            /* The last two tiles share their rows evenly. */
            height = rows - row >= 2 * l->tile_rows ? l->tile_rows : rows - row <= l->tile_rows ? rows - row : (rows - row + 1) / 2;
            while (!l->multiply[height])
                height--;
            w.records = records + block * w.record_step + row * l->record_bytes;
            w.sums = sums + row * PANEL_CHANNELS;
            l->multiply[height](&w);
            w.ahead += (uintptr_t)(w.blocks * block_lines(l->weights.f)) * w.ahead_step;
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
            if (rows <= l->packed_rows)
                quant_packed(l, w, t->batch);
            else
                quant_chunks(l, w, rows);
        quant_finish(l, t, number * PANEL_CHANNELS);
    }
}
