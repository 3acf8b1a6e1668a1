/* The two inner loops of float convolution, which fill a tile with sums of products. */
#pragma once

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
} product_work;

/* Tiles share a line evenly, so they have two heights at most. */
HELPER ptrdiff_t tile_start(ptrdiff_t number, ptrdiff_t line, ptrdiff_t tiles_in_line)
{
    return number / tiles_in_line * line + part_of(line, number % tiles_in_line, tiles_in_line).begin;
}

/* The loop of a dense tile, where every output channel reads every input. For each cell and each input
 * it runs `statement`, with `input` broadcast to all lanes and that cell's `weight`. The words may be
 * floats or pairs of integers. It is a macro because the type of the sums differs. */
#define EACH_PRODUCT(w, length, fetches, statement)                                                          \
    {                                                                                                        \
        const float *weights = (w)->weights, *windows[MOST_TILE_ROWS];                                       \
        uintptr_t ahead = (w)->ahead;                                                                        \
        ptrdiff_t run = 0;                                                                                   \
                                                                                                             \
        UNROLL for (int r = 0; r < rows; r++)                                                                \
            windows[r] = (w)->windows[r];                                                                    \
        do {                                                                                                 \
            ptrdiff_t i = (w)->offsets[run];                                                                 \
            const ptrdiff_t end = i + (length);                                                              \
                                                                                                             \
            ROLLED do {                                                                                      \
                UNROLL for (int line = 0; line < (fetches); line++)                                          \
                    PREFETCH_L2(ahead + (uintptr_t)line * CACHE_LINE);                                       \
                ahead += (w)->ahead_step;                                                                    \
                EACH_CELL {                                                                                  \
                    const vf32 input = vf32_splat(windows[r][i]), weight = vf32_load(weights + v * LANES);   \
                    statement;                                                                               \
                }                                                                                            \
                weights += VECTORS * LANES;                                                                  \
            } while (++i != end);                                                                            \
        } while (++run != (w)->runs);                                                                        \
    }

INLINE void dense_multiply(tile t, int rows, int channels, const product_work *w, int fetches)
{
    EACH_PRODUCT(w, w->length, fetches, CELL = vf32_fma(input, weight, CELL))
}

INLINE void dense_fill(tile t, int rows, int channels, const site *at, const void *work)
{
    const product_work *w = work;

    (void)at;
    tile_read(t, rows, VECTORS * LANES, w->start, w->start_stride);
    dense_multiply(t, rows, channels, w, 1);
}

/* The same from zero. With few tiles to a panel, each must fetch several cache lines for an input. */
INLINE void product_fill(tile t, int rows, int channels, const site *at, const void *work, int fetches)
{
    (void)at;
    tile_splat(t, rows, channels, 0);
    dense_multiply(t, rows, channels, work, fetches);
}

/* The constants of a convolution whose groups are so small that one vector holds several. */
typedef struct {
    int inputs, outputs; /* channels in a group */
    int taps, stride, dilation;
    ptrdiff_t pixel_stride;
} lanewise_shape;

/* Each lane reads its own group, so inputs are permuted, not broadcast; depthwise layers skip even
 * that. The tile lies in one line of the image, and a run covers `taps` horizontal taps, so that an
 * input is loaded once for all the taps that meet it. */
INLINE void lanewise_fill(tile t, int rows, int channels, const site *at, const void *work, lanewise_shape s)
{
    const product_work *w = work;
    const float *weights = w->weights;
    int32_t group_starts[LANES];

    (void)at;
    UNROLL for (int lane = 0; lane < LANES; lane++)
        group_starts[lane] = lane / s.outputs * s.inputs;
    tile_read(t, rows, LANES, w->start, w->start_stride);
    for (ptrdiff_t run = 0; run < w->runs; run++) {
        const float *in = w->windows[0] + w->offsets[run];

        ROLLED for (int i = 0; i < s.inputs; i++, weights += s.taps * LANES) {
            const vi32 sources = vi32_add(vi32_load(group_starts), vi32_splat(i));

            UNROLL for (int x = 0; x <= (rows - 1) * s.stride + (s.taps - 1) * s.dilation; x++) {
                vf32 value = vf32_load_first(in + x * s.pixel_stride, channels / s.outputs * s.inputs);

                if (s.inputs > 1 || s.outputs > 1)
                    value = vf32_permute(value, sources);
                UNROLL for (int tap = 0; tap < s.taps; tap++) {
                    const int left = x - tap * s.dilation, r = left / s.stride;

                    if (left >= 0 && left % s.stride == 0 && r < rows)
                        t[r] = vf32_fma(value, vf32_load(weights + tap * LANES), t[r]);
                }
            }
        }
    }
}
