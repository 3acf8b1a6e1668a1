/* The tiles of quantized layers that multiply floats. */
#pragma once

#include "templates/quant_work.h"

/* Unpacks to a row of floats for each input. A turn lets a decoder know a quad's place in its words. There is one loop,
 * as GCC would write short ones out, into more code than a core can fetch in time. */
INLINE void unpack_floats(const void *work, format f)
{
    const quant_work w = *(const quant_work *)work;
    const size_t inputs = f.group >= 64 ? 64 : 32, turns = (size_t)f.block / inputs;

    for (size_t n = 0; n < (size_t)w.blocks * turns * PANEL_VECTORS; n++) {
        const size_t turn = n / PANEL_VECTORS;
        const int v = (int)(n % PANEL_VECTORS), first = (int)(turn % turns * inputs);
        const block_ref b = block_at(&w, f, (ptrdiff_t)(turn / turns), v);
        float *to = w.unpacked + turn * inputs * PANEL_CHANNELS + v * LANES;
        scaling s = format_scaling(f, b, first / f.group);
        vi32 codes[8];

        UNROLL for (int i = 0; i < (int)inputs; i++) {
            if (i % 32 == 0) /* before the stores, so that they can share loads */
                UNROLL for (int quad = 0; quad < 8; quad++)
                    codes[quad] = format_codes(f, b, first / 4 | (i / 4 + quad));
            if (i > 0 && i % f.group == 0)
                s = format_scaling(f, b, (first + i) / f.group);
            vf32_store(to + i * PANEL_CHANNELS, format_weight(f, codes[i % 32 / 4], i % 4, s));
        }
    }
}

/* Left to itself, GCC writes some sums over an operand, and must then move them back. */
INLINE vf32 add_in_place(vf32 sum, vf32 a, vf32 b)
{
#if defined(X86_FMA) && defined(__OPTIMIZE__) && !defined(__clang__)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
    sum = vf32_fma(a, b, sum);
    IN_ORDER(sum);
#endif
    return sum;
}

/* Adds the product of an input and its weight, which is at place i of the block, or those of a pair. */
INLINE vf32 add_float_product(vf32 sum, format f, weight_source source, block_ref b, const float *unpacked, const char *input, int i)
{
#if defined(BFLOAT16_DOTS)
    if (source == IN_PAIRS) {
        sum = vf32_dot_bfloat16(sum, block_word(b, i / 2), vi32_from_bits(record_word(input, 0)));
        IN_ORDER(sum);
        return sum;
    }
#endif
    return add_in_place(sum, record_word(input, 0), source == PACKED ? format_scaling(f, b, i).scale : vf32_load(unpacked));
}

/* A short tile has too few sums to keep the multipliers busy, so it keeps several of each. */
INLINE void multiply_floats(const void *work, int rows, format f, weight_source source)
{
    const int copies = rows == 1 ? 4 : rows < 4 ? 2 : 1, size = rows * PANEL_VECTORS;
    const int together = source == IN_PAIRS ? 2 : 1, input_bytes = 4 / together, run = 4 * together;
    const quant_work w = *(const quant_work *)work;
    const uintptr_t step = w.ahead_step;
    uintptr_t ahead = w.ahead;
    vf32 sums[MOST_SUMS];

    EACH_SUM sums[SUM] = vf32_load(SUM_IN(w.before));
    UNROLL for (int i = size; i < copies * size; i++)
        sums[i] = vf32_splat(0);
    for (ptrdiff_t block = 0; block < w.blocks; block++, ahead += (uintptr_t)block_lines(f) * step) {
        const unsigned places = source == UNPACKED && block + 1 == w.blocks ? w.last_places : (unsigned)f.block;
        const char *records = w.records + block * w.record_step, *inputs = records;
        const float *unpacked = w.unpacked + block * f.block * PANEL_CHANNELS;

        ROLLED for (unsigned first = 0; first < places; first += (unsigned)run, inputs += run * input_bytes, unpacked += run * PANEL_CHANNELS) {
            OPAQUE(inputs); /* or each load would have an index */
            UNROLL for (int i = 0; i < (int)ceil_div(block_lines(f) * run, f.block); i++)
                fetch_weights(block_at(&w, f, block, 0).words, ahead + (first * (unsigned)block_lines(f) / (unsigned)f.block + (unsigned)i) * step,
                              window_mask_of(&w, rows, f, source));
            /* Each run fetches its share of the next tile's records. */
            UNROLL for (int byte = 0; byte < rows * run * input_bytes; byte += CACHE_LINE)
                PREFETCH_L2((uintptr_t)records + (uintptr_t)rows * first * (uintptr_t)input_bytes + (uintptr_t)(rows * f.block * input_bytes + byte));
            /* The mask and the OR let the compiler find an input's place in its word. */
            UNROLL for (int i = 0; i < run; i += together)
                EACH_SUM {
                    vf32 *sum = &sums[i / together % copies * size + SUM];

                    *sum = add_float_product(*sum, f, source, block_at(&w, f, block, v), unpacked + i * PANEL_CHANNELS + v * LANES,
                                             inputs + (r * f.block + i) * input_bytes, (int)(first & -(unsigned)run) | i);
                }
        }
    }
    UNROLL for (int i = size; i < copies * size; i++)
        sums[i % size] = vf32_add(sums[i % size], sums[i]);
    EACH_SUM vf32_store(SUM_IN(w.after), sums[SUM]);
}
