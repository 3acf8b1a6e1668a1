/* How a convolution that multiplies in int16 lays out its operands. templates/int16.h does the work.
 *
 * The channels fall into blocks. A block of inputs is its words, each of two int16, then a vector that
 * begins with its scale. A block of weights is a row for each word, then a row of scales. */
#pragma once

#include "runtime/base.h"

typedef struct narrowing narrowing;

/* Floats in rows of any stride, and where their blocks go. */
typedef struct {
    const float *from;
    float *to;
    ptrdiff_t from_stride, to_stride, rows;
} narrow_work;

/* All zeros for a convolution in float32. */
struct narrowing {
    ptrdiff_t channels, block;
    void (*round)(const narrowing *n, narrow_work w);
};

HELPER ptrdiff_t narrow_words(ptrdiff_t channels) { return round_up(channels, 2 * LANES) / 2; }

/* The rows that a matrix of weights takes. */
HELPER ptrdiff_t narrow_rows(const narrowing *n) { return narrow_words(n->channels) + ceil_div(n->channels, n->block); }
