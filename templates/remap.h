/* Copies a box of floats from one arrangement to another: changes of layout, Transpose, Slice,
 * Expand, and Concat on any axis but the channels. */
#pragma once

#include "runtime/program.h"
#include "templates/fetch.h"
#include "templates/shuffle.h"

typedef struct {
    ptrdiff_t size, from_step, to_step;
} remap_axis;

/* The generator puts the axis that is consecutive in the result last, as `columns`, and if another
 * is consecutive in the source, makes that `rows`. An image has from_rows or to_rows rows of its view. */
typedef struct {
    view source, result;
    ptrdiff_t from_offset, to_offset, from_rows, to_rows;
    remap_axis outer[8], rows, columns;
    ptrdiff_t outer_axes, outer_size;
    ptrdiff_t from_ahead, to_ahead; /* floats from a block that is transposed to one that it fetches, or 0 */
} remap_layer;

INLINE void remap_block(float *to, ptrdiff_t to_step, const float *from, ptrdiff_t from_step, int rows, int columns)
{
    vf32 block[LANES];

    vf32_load_columns(block, from, from_step, columns, rows);
    UNROLL for (int r = 0; r < LANES; r++)
        if (r < rows)
            vf32_store_first(to + r * to_step, block[r], columns);
}

INLINE void remap_transposing(float *to, const float *from, const remap_layer *l, int rows, range columns)
{
    for (ptrdiff_t c = columns.begin; c < columns.end; c += LANES) {
        const int count = (int)lesser(columns.end - c, LANES);

        if (l->from_ahead)
            UNROLL for (int i = 0; i < LANES; i++) {
                PREFETCH_FAR((uintptr_t)from + sizeof(float) * (uintptr_t)(l->from_ahead + (c + i) * l->columns.from_step));
                PREFETCH_FAR((uintptr_t)to + sizeof(float) * (uintptr_t)(l->to_ahead + c + i * l->rows.to_step));
            }
        if (rows == LANES && count == LANES)
            remap_block(to + c, l->rows.to_step, from + c * l->columns.from_step, l->columns.from_step, LANES, LANES);
        else
            remap_block(to + c, l->rows.to_step, from + c * l->columns.from_step, l->columns.from_step, rows, count);
    }
}

enum { MOST_INTERLEAVED = 4 };

/* The same for whole blocks of rows that have few columns and no gaps, such as pixels of an image. */
INLINE void remap_interleaving(float *to, const float *from, ptrdiff_t from_step, ptrdiff_t blocks, int columns)
{
    int32_t rows[MOST_INTERLEAVED * LANES];
    float sources[MOST_INTERLEAVED * LANES];

    for (int i = 0; i < columns * LANES; i++)
        rows[i] = i / columns, sources[i] = (float)(i % columns);
    for (ptrdiff_t block = 0; block < blocks; block++, from += LANES)
        UNROLL for (int v = 0; v < columns; v++, to += LANES) {
            const vi32 lanes = vi32_load(rows + v * LANES);
            vf32 x = vf32_permute(vf32_load(from), lanes);

            UNROLL for (int c = 1; c < columns; c++)
                x = vf32_if_less(vf32_load(sources + v * LANES), vf32_splat((float)c), x, vf32_permute(vf32_load(from + c * from_step), lanes));
            vf32_store(to, x);
        }
}

INLINE void remap_row(float *to, const float *from, remap_axis a, range columns)
{
    if (a.to_step == 1 && (a.from_step == 0 || a.from_step == 1))
        for (ptrdiff_t c = columns.begin; c < columns.end; c += LANES) {
            const int count = (int)lesser(columns.end - c, LANES);
            vf32_store_first(to + c, a.from_step ? vf32_load_first(from + c, count) : vf32_splat(*from), count);
        }
    else
        for (ptrdiff_t c = columns.begin; c < columns.end; c++)
            to[c * a.to_step] = from[c * a.from_step];
}

/* Strips count blocks of LANES rows, and bands blocks of LANES columns. */
KERNEL void remap_task(const void *layer, const task *t)
{
    const remap_layer *l = layer;
    const ptrdiff_t blocks = ceil_div(l->rows.size, LANES);
    const range units = strip_of(t, l->outer_size * blocks), band = band_of(t, ceil_div(l->columns.size, LANES));
    const range columns = {band.begin * LANES, lesser(band.end * LANES, l->columns.size)};
    const int transposing = l->rows.from_step == 1 && l->columns.to_step == 1 && l->columns.from_step != 0;
    const int interleaving = transposing && l->rows.to_step == l->columns.size && l->columns.size <= MOST_INTERLEAVED;

    for (ptrdiff_t unit = units.begin; unit < units.end; unit++) {
        const ptrdiff_t row = unit % blocks * LANES, image = unit / blocks / l->outer_size;
        const int rows = (int)lesser(l->rows.size - row, LANES);
        const float *from = view_at(&l->source, t->spaces, image * l->from_rows, l->from_offset + row * l->rows.from_step);
        float *to = view_at(&l->result, t->spaces, image * l->to_rows, l->to_offset + row * l->rows.to_step);

        for (ptrdiff_t i = l->outer_axes - 1, rest = unit / blocks; i >= 0; rest /= l->outer[i--].size) {
            from += rest % l->outer[i].size * l->outer[i].from_step;
            to += rest % l->outer[i].size * l->outer[i].to_step;
        }
        if (interleaving && rows == LANES) {
            const ptrdiff_t run = lesser(units.end - unit, (l->rows.size - row) / LANES);

            UNROLL for (int count = 1; count <= MOST_INTERLEAVED; count++)
                if (l->columns.size == count)
                    remap_interleaving(to, from, l->columns.from_step, run, count);
            unit += run - 1;
        } else if (transposing)
            remap_transposing(to, from, l, rows, columns);
        else
            for (int r = 0; r < rows; r++)
                remap_row(to + r * l->rows.to_step, from + r * l->rows.from_step, l->columns, columns);
    }
}
