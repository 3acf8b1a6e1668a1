/* The geometry of a window that slides over an image. */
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

/* The taps of a window that fall on its first `length` inputs. */
HELPER ptrdiff_t axis_taps_within(const axis *a, ptrdiff_t length)
{
    return lesser(a->size, a->dilation == 1 ? length : ceil_div(length, a->dilation));
}
