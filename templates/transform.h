/* A transform is a small constant matrix that the generator derives, and prints as straight-line code. */
#pragma once

#include "runtime/base.h"

enum { MOST_TRANSFORM_VECTORS = 16 };

/* Always a constant where it is applied, so that one case of transform_apply() remains. */
typedef struct {
    int id, inputs, outputs;
} transform;

/* The generator defines it, after the templates. */
INLINE void transform_apply(int id, const vf32 *in, vf32 *out);

/* GCC would otherwise load it again for each use. */
INLINE vf32 load_once(const float *from)
{
    vf32 x = vf32_load(from);

    IN_ORDER(x);
    return x;
}

INLINE void transform_load(vf32 *out, transform m, const float *from, ptrdiff_t stride)
{
    vf32 in[MOST_TRANSFORM_VECTORS];

    UNROLL for (int i = 0; i < m.inputs; i++)
        in[i] = load_once(from + i * stride);
    transform_apply(m.id, in, out);
}

INLINE void transform_store(float *to, ptrdiff_t stride, transform m, const vf32 *out)
{
    UNROLL for (int i = 0; i < m.outputs; i++)
        vf32_store(to + i * stride, out[i]);
}

INLINE void transform_move(float *to, ptrdiff_t to_stride, transform m, const float *from, ptrdiff_t from_stride)
{
    vf32 out[MOST_TRANSFORM_VECTORS];

    transform_load(out, m, from, from_stride);
    transform_store(to, to_stride, m, out);
}
