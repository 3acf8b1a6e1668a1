/* A transform is a small constant matrix that the generator derives and prints as straight-line code,
 * in terms of the three macros below. It maps some rows of vectors to others. */
#pragma once

#include "runtime/base.h"

enum { MOST_TRANSFORM_ROWS = 16 };

/* Each row has `runs` runs of `floats` floats, which are rounded up to whole vectors. */
typedef struct {
    const float *in[MOST_TRANSFORM_ROWS];
    float *out;
    ptrdiff_t out_stride;
    ptrdiff_t runs, floats, in_step, out_step;
} transform_work;

typedef void transform_function(const transform_work *restrict w);

#define EACH_TRANSFORM_VECTOR                                                                                \
    for (ptrdiff_t run = 0; run < w->runs; run++)                                                            \
        ROLLED for (ptrdiff_t i = 0; i < w->floats; i += LANES)
#define IN(row) vf32_load(w->in[row] + run * w->in_step + i)
#define OUT(row, x) vf32_store(w->out + (row) * w->out_stride + run * w->out_step + i, x)

/* One axis of a fast convolution: `outputs` outputs come from `inputs` inputs with `points` products. */
typedef struct {
    ptrdiff_t inputs, points, outputs;
    transform_function *input, *filter, *output;
} fast_axis;

HELPER void transform_rows(transform_work *w, const float *first, ptrdiff_t stride, ptrdiff_t count)
{
    for (ptrdiff_t row = 0; row < count; row++)
        w->in[row] = first + row * stride;
}

HELPER void transform_runs(transform_work *w, ptrdiff_t runs, ptrdiff_t floats, ptrdiff_t in_step, ptrdiff_t out_step)
{
    w->runs = runs;
    w->floats = floats;
    w->in_step = in_step;
    w->out_step = out_step;
}
