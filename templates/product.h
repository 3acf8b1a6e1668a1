/* The inner loop of convolution, which fills a tile with sums of products. */
#pragma once

#include "templates/fetch.h"
#include "templates/tile.h"

/* Row r of the tile sums `runs` runs of `length` consecutive inputs, which begin at
 * windows[r] + offsets[run]. Weights follow one another in that order. */
typedef struct {
    const float *const *windows;
    const ptrdiff_t *offsets;
    ptrdiff_t runs, length;
    const float *weights;
    const float *start; /* whole vectors of biases, with a stride of 0, or of earlier sums */
    ptrdiff_t start_stride;
    uintptr_t ahead, ahead_step; /* weights to fetch for later: an address, and bytes for each input */
    ptrdiff_t spacing;           /* of windows that lie evenly */
} product_work;

/* If the windows lie `evenly`, only the first is given. */
HELPER const float *window_of(const product_work *w, int r, int evenly) { return evenly ? w->windows[0] + r * w->spacing : w->windows[r]; }

/* Tiles share a line evenly, so they have two heights at most. */
HELPER ptrdiff_t tile_start(ptrdiff_t number, ptrdiff_t line, ptrdiff_t tiles_in_line)
{
    return number / tiles_in_line * line + part_of(line, number % tiles_in_line, tiles_in_line).begin;
}

/* The starts of some consecutive tiles and of the one after them, from the first. It is tile_start()
 * with no division in the loop. */
HELPER void list_tile_starts(ptrdiff_t *starts, range tiles, ptrdiff_t line, ptrdiff_t tiles_in_line)
{
    const ptrdiff_t height = line / tiles_in_line, spare = line % tiles_in_line;
    ptrdiff_t owed = (ptrdiff_t)((int64_t)(tiles.begin % tiles_in_line) * spare % tiles_in_line);

    starts[0] = 0;
    for (ptrdiff_t i = 0; i < tiles.end - tiles.begin; i++) {
        const int tall = (owed += spare) >= tiles_in_line;

        owed -= tall ? tiles_in_line : 0;
        starts[i + 1] = starts[i] + height + tall;
    }
}

/* The loop of a dense tile, where every output channel reads every input. For each cell and each input
 * it runs `statement`, with `input` broadcast to all lanes and that cell's `weight`. The words may be
 * floats or pairs of integers. It is a macro because the type of the sums differs. */
#define EACH_PRODUCT(w, length, evenly, FETCH, fetches, statement)                                           \
    {                                                                                                        \
        const float *weights = (w)->weights, *windows[MOST_TILE_ROWS];                                       \
        uintptr_t ahead = (w)->ahead;                                                                        \
        ptrdiff_t run = 0;                                                                                   \
                                                                                                             \
        UNROLL for (int r = 0; r < rows; r++)                                                                \
            windows[r] = window_of(w, r, evenly);                                                            \
        do {                                                                                                 \
            ptrdiff_t i = (w)->offsets[run];                                                                 \
            const ptrdiff_t end = i + (length);                                                              \
                                                                                                             \
            ROLLED do {                                                                                      \
                UNROLL for (int line = 0; line < (fetches); line++)                                          \
                    FETCH(ahead + (uintptr_t)line * CACHE_LINE);                                             \
                ahead += (w)->ahead_step;                                                                    \
                EACH_CELL {                                                                                  \
                    const vf32 input = vf32_splat(windows[r][i]), weight = vf32_load(weights + v * LANES);   \
                    statement;                                                                               \
                }                                                                                            \
                weights += VECTORS * LANES;                                                                  \
            } while (++i != end);                                                                            \
        } while (++run != (w)->runs);                                                                        \
    }

INLINE void dense_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches, int evenly)
{
    const product_work *w = work;

    (void)at;
    tile_read(t, rows, VECTORS * LANES, w->start, w->start_stride);
    EACH_PRODUCT(w, w->length, evenly, PREFETCH_L2, fetches, CELL = vf32_fma(input, weight, CELL))
}

/* The same for chunks that stay in L1, and from zero if w->start is null. With few tiles to a chunk,
 * each must fetch several cache lines for an input. */
INLINE void product_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches, int evenly)
{
    const product_work *w = work;

    (void)at;
    if (w->start)
        tile_read(t, rows, channels, w->start, w->start_stride);
    else
        tile_splat(t, rows, channels, 0);
    EACH_PRODUCT(w, w->length, evenly, PREFETCH_FAR, fetches, CELL = vf32_fma(input, weight, CELL))
}
