/* The transforms of one of Winograd's cells, along y and then along x. */
#pragma once

#include "templates/fetch.h"
#include "templates/tile.h"
#include "templates/transform.h"

/* One axis of a fast convolution: `outputs` outputs come from `inputs` inputs with `points` products. */
typedef struct {
    ptrdiff_t inputs, points, outputs;
} fast_axis;

typedef struct {
    const float *lines[MOST_TRANSFORM_VECTORS];
    ptrdiff_t real[MOST_TRANSFORM_VECTORS]; /* all ones, or 0 for a line of zeros, which takes no offset */
    ptrdiff_t left, right;                  /* columns outside this range are zeros */
    ptrdiff_t offset, step;                 /* of column `left`, and from column to column */
    uintptr_t ahead;                        /* bytes to a later cell, which each load fetches for, or 0 */
    ptrdiff_t channels;
    float *spare; /* a vector for each column and each point along y */
    float *points;
    ptrdiff_t pitch;
} cell_inputs_work;

/* A vector of channels at a time, so that nothing but the points leaves L1. The hardware cannot foresee that order. */
INLINE void cell_inputs(const void *work, transform y, transform x)
{
    const cell_inputs_work *w = work;
    const ptrdiff_t left = w->left, right = w->right, step = w->step, pitch = w->pitch, column = y.outputs * LANES;
    const uintptr_t ahead = w->ahead;
    float *const spare = w->spare;
    const float *lines[MOST_TRANSFORM_VECTORS];

    UNROLL for (int i = 0; i < y.inputs; i++)
        lines[i] = w->lines[i] + (w->offset & w->real[i]);
    if (right - left < x.inputs)
        ROLLED for (int j = 0; j < x.inputs; j++)
            if (j < left || j >= right)
                UNROLL for (int i = 0; i < y.outputs; i++)
                    vf32_store(spare + j * column + i * LANES, vf32_splat(0));
    ROLLED for (ptrdiff_t c = 0; c < w->channels; c += LANES) {
        float *const points = w->points + c;

        ROLLED for (ptrdiff_t j = left, offset = c; j < right; j++, offset += step) {
            vf32 in[MOST_TRANSFORM_VECTORS], out[MOST_TRANSFORM_VECTORS];

            UNROLL for (int i = 0; i < y.inputs; i++)
                in[i] = load_once(lines[i] + offset);
            if (ahead)
                UNROLL for (int i = 0; i < y.inputs; i++)
                    PREFETCH_FAR((uintptr_t)(lines[i] + offset) + ahead);
            transform_apply(y.id, in, out);
            transform_store(spare + j * column, LANES, y, out);
        }
        ROLLED for (int i = 0; i < y.outputs; i++)
            transform_move(points + i * x.outputs * pitch, pitch, x, spare + i * LANES, column);
    }
}

/* The products of each point are `floats` channels. They become lines of outputs, still as points along x. */
typedef struct {
    const float *products;
    ptrdiff_t pitch, floats;
    float *lines;
} cell_lines_work;

/* Each vector of channels gets its own lines. */
INLINE void cell_lines(const void *work, transform y, int points_across)
{
    const cell_lines_work w = *(const cell_lines_work *)work;
    const ptrdiff_t line = points_across * LANES;

    ROLLED for (ptrdiff_t c = 0; c < w.floats; c += LANES) {
        const float *from = w.products + c;

        UNROLL for (int j = 0; j < points_across; j++, from += w.pitch) {
            OPAQUE(from);
            transform_move(w.lines + c * y.outputs * points_across + j * LANES, line, y, from, points_across * w.pitch);
        }
    }
}

typedef struct {
    const float *line; /* of the first vector */
    ptrdiff_t column;
    int fetches; /* the next cell's outputs */
} cell_work;

/* A tile is one of the cell's `lines`, or if its outputs are `apart`, the one in w->column. */
INLINE void cell_fill(tile t, int rows, int channels, const site *at, const void *work, transform x, int lines, int apart)
{
    const cell_work *w = work;

    UNROLL for (int v = 0; v < VECTORS; v++) {
        vf32 out[MOST_TRANSFORM_VECTORS];

        transform_load(out, x, w->line + v * lines * x.inputs * LANES, LANES);
        UNROLL for (int r = 0; r < rows; r++)
            CELL = out[apart ? w->column : r];
    }
    if (w->fetches)
        EACH_CELL PREFETCH_TO_WRITE((uintptr_t)at->out + sizeof(float) * (uintptr_t)((rows + r) * at->out_stride + v * LANES));
}
