/* What the inner loops of quantized layers have in common. They know no format.
 *
 * Outputs lie across the lanes, so nothing is summed across them. Tiles decode the weights in registers,
 * or where that would cost many of them too much, share an unpacked chunk. */
#pragma once

#include "templates/fetch.h"
#include "templates/formats/dispatch.h"

enum { MOST_QUANT_ROWS = 12 };

/* PANEL_CHANNELS sums for each row of a tile. */
typedef struct {
    float *first;
    ptrdiff_t stride;
} sum_rows;

/* A tile adds its products to `before`, and leaves the result in `after`. It may use `between` on the way.
 * On Zen 5 each store takes a cycle from the multipliers, so sums are neither cleared nor copied. */
typedef struct {
    const uint32_t *words; /* of the first block */
    const code_table *table;
    ptrdiff_t blocks;
    unsigned last_places; /* an unpacked tile may leave out the rest of the last block */
    float *unpacked;
    const char *records;
    ptrdiff_t record_step; /* bytes from one block's records to the next's */
    sum_rows before, after;
    float *between; /* with a stride of PANEL_CHANNELS */
    uintptr_t ahead, ahead_step; /* weights to fetch for later: an address, and bytes for each line that is used */
    uintptr_t window_mask;       /* all ones, or else it makes `ahead` an offset in the next window */
} quant_work;

/* These speak of `rows`, and of row r and vector v. */
#define EACH_SUM UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < PANEL_VECTORS; v++)
#define SUM (r * PANEL_VECTORS + v)
#define SUM_IN(place) ((place).first + r * (place).stride + v * LANES)

enum { MOST_SUMS = MOST_QUANT_ROWS * PANEL_VECTORS };

/* Weights lie in blocks that have yet to be decoded, or else unpacked. A tile may unpack them as it reads them.
 * Packed BF16 weights may also meet inputs of their kind, two at a time. */
typedef enum { PACKED, UNPACKING, UNPACKED, IN_PAIRS } weight_source;

HELPER int block_lines(format f) { return (4 * PANEL_CHANNELS * f.words + CACHE_LINE - 1) / CACHE_LINE; }

/* While a tile reads one window of weights, it may request the next, whose parts of so many bytes take turns as streams. */
enum { STREAM_BYTES = 8192 };

/* Taller tiles and narrower codes are bound by their instructions, and a window takes more of those. */
HELPER int may_fetch_windows(ptrdiff_t rows, format f) { return FETCH_STREAMS > 1 && rows < 4 && f.bits >= greater(4, 2 * rows); }

INLINE uintptr_t window_mask_of(const quant_work *w, int rows, format f, weight_source source)
{
    return may_fetch_windows(rows, f) && source == PACKED ? w->window_mask : UINTPTR_MAX;
}

/* With a mask of all ones, this asks for `ahead` itself. Otherwise it is for that offset in the window after the block's. */
INLINE void fetch_weights(const uint32_t *block, uintptr_t ahead, uintptr_t window_mask)
{
    PREFETCH_FAR(((uintptr_t)block | window_mask) + 1 + (ahead & window_mask));
}

INLINE block_ref block_at(const quant_work *w, format f, ptrdiff_t block, int v)
{
    const block_ref b = {w->words + block * f.words * PANEL_CHANNELS + v * LANES, w->table, 0, 0, 0};
    return b;
}

INLINE vf32 record_word(const char *words, ptrdiff_t index)
{
    int32_t word;

    memcpy(&word, words + 4 * index, sizeof word);
    return vf32_from_bits(vi32_splat(word));
}
