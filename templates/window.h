/* A window that slides over an image: its geometry, and what pooling makes of it. */
#pragma once

#include "runtime/base.h"

/* `padding` lies before the first input; what lies after the last follows from `out`. */
typedef struct {
    ptrdiff_t in, out, size, stride, dilation, padding;
} axis;

/* The inputs from the first to the last that some outputs read, padding included. */
HELPER range axis_reach(const axis *a, range outputs)
{
    const range inputs = {outputs.begin * a->stride - a->padding,
                          (outputs.end - 1) * a->stride - a->padding + (a->size - 1) * a->dilation + 1};
    return inputs;
}

/* The part of `inputs` that is not padding. If there is none, it is empty and lies within `inputs`. */
HELPER range axis_clip(const axis *a, range inputs)
{
    const ptrdiff_t begin = lesser(greater(inputs.begin, 0), inputs.end);
    const range real = {begin, greater(lesser(inputs.end, a->in), begin)};
    return real;
}

/* How many of `most` places, which lie as far apart as a window's taps, are within `length` from the first. */
HELPER ptrdiff_t places_within(const axis *a, ptrdiff_t most, ptrdiff_t length)
{
    return lesser(most, greater(a->dilation == 1 ? length : ceil_div(length, a->dilation), 0));
}

HELPER ptrdiff_t axis_taps_within(const axis *a, ptrdiff_t length) { return places_within(a, a->size, length); }

/* The taps of a window that are not padding, and how many an average counts. */
typedef struct {
    ptrdiff_t first, taps, counted;
} pool_span;

HELPER pool_span pool_window(const axis *a, ptrdiff_t output, ptrdiff_t padded)
{
    const ptrdiff_t start = output * a->stride - a->padding, skipped = axis_taps_within(a, greater(-start, 0));
    pool_span span = {start + skipped * a->dilation, axis_taps_within(a, a->in - start) - skipped, 0};

    span.counted = padded ? axis_taps_within(a, padded - output * a->stride) : span.taps;
    return span;
}
