/* Packing: repacks a quantized layer's blocks, and interleaves those of neighbouring outputs. */
#pragma once

#include "templates/quant_weights.h"

typedef struct {
    quant_weights weights;
    upstream from;
    repack_function *repack;
} quant_pack_layer;

#define EACH_OUTPUT for (int n = 0; n < PANEL_CHANNELS; n++)

/* The inverse of plain_word(), for a run of a whole panel. It leaves the quads zeros.
 * Zeros change no word, so a block may have other things where its last runs would be. */
static void pack_run(uint32_t *words, uint32_t *quads, int bits)
{
    const int field = FIELD_BITS(bits), stored = STORED_WORDS(bits), count = RUN_QUADS(bits) * field / 8;
    const uint32_t code_bits = IN_EACH_BYTE(bits, 0), used = code_bits | code_bits << (8 - field);
    uint32_t run[8][PANEL_CHANNELS] = {{0}};

    for (int quad = 0; quad < RUN_QUADS(bits); quad++) {
        const int place = FIELD_PLACE(bits, quad); /* or GCC 16 would divide again for each output */

        EACH_OUTPUT run[quad * field / 8][n] |= (quads[quad * PANEL_CHANNELS + n] & code_bits) << place;
    }
    /* What the lenders' own codes would bring to a word is cancelled, and the rest goes into their spare bits. */
    for (int i = stored; i < count; i++) {
        for (int j = 0; j < stored; j++)
            if (LENDS(bits, i, j))
                EACH_OUTPUT run[i][n] ^= run[j][n] >> LENDER_SHIFT(bits, i, j);
        for (int j = 0; j < stored; j++)
            if (LENDS(bits, i, j))
                EACH_OUTPUT run[j][n] |= (run[i][n] & used) << LENDER_SHIFT(bits, i, j) & ~used;
    }
    for (int j = 0; j < stored; j++)
        EACH_OUTPUT words[j * PANEL_CHANNELS + n] |= run[j][n];
    memset(quads, 0, sizeof *quads * PANEL_CHANNELS * (size_t)RUN_QUADS(bits));
}

/* Outputs past the last, and inputs past the last, stay zeros. */
static void quant_pack_task(const void *layer, const task *t)
{
    const quant_pack_layer *l = (const quant_pack_layer *)layer;
    const quant_weights *w = &l->weights;
    const range panels = band_of(t, quant_panels(w));
    repack_job job = repack_job_for(w, &l->from, t);
    uint32_t quads[MOST_BLOCK_INPUTS / 4 * PANEL_CHANNELS] = {0};

    for (ptrdiff_t number = panels.begin; number < panels.end; number++)
        for (job.block = 0; job.block < w->blocks; job.block++) {
            uint32_t *words = quant_block_at(w, t, number, job.block);
            int bits = 0;

            memset(words, 0, sizeof *words * PANEL_CHANNELS * (size_t)w->f.words);
            for (int i = 0; i < lesser(PANEL_CHANNELS, w->outputs - number * PANEL_CHANNELS); i++) {
                job.output = number * PANEL_CHANNELS + i;
                job.lane = i % LANES;
                job.words = words + i - job.lane;
                job.quads = quads + i;
                bits = l->repack(&job);
            }
            for (int quad = 0; bits > 0 && RUN_WORD(w->f.head, bits, quad) + STORED_WORDS(bits) <= w->f.words; quad += RUN_QUADS(bits))
                pack_run(words + RUN_WORD(w->f.head, bits, quad) * PANEL_CHANNELS, quads + quad * PANEL_CHANNELS, bits);
        }
}
