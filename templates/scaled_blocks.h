/* The operands of a convolution whose products need inputs and weights of known size: those of
 * templates/int16.h and templates/crossed.h.
 *
 * The channels fall into blocks, each scaled to a fixed 2-norm. A block of inputs is its words, then a
 * vector that begins with its tail. A block of weights is a row for each word, then one for each item
 * of the tail. The first item is the scale. */
#pragma once

#include "runtime/program.h"

typedef struct scaled_blocks scaled_blocks;

/* Floats in rows of any stride, and where their blocks go. */
typedef struct {
    const float *from;
    float *to;
    ptrdiff_t from_stride, to_stride, rows;
} scale_work;

/* All zeros for a convolution with plain products. */
struct scaled_blocks {
    ptrdiff_t channels, block;
    ptrdiff_t in_word, tail; /* channels in a word, 1 or 2, and items in a tail */
    ptrdiff_t gains;         /* in the constants, for crossed products */
    void (*convert)(const scaled_blocks *b, const task *t, scale_work w);
};

HELPER ptrdiff_t scaled_words(ptrdiff_t channels, ptrdiff_t in_word)
{
    return in_word == 2 ? round_up(channels, 2 * LANES) / 2 : round_up(channels, LANES);
}

/* The rows that a matrix of weights takes. */
HELPER ptrdiff_t scaled_rows(const scaled_blocks *b)
{
    return scaled_words(b->channels, b->in_word) + ceil_div(b->channels, b->block) * b->tail;
}
