/* Elementwise layers. The generator strings them into a chain: a struct whose apply() a kernel calls
 * on each value before it stores it. */
#pragma once

/* A value's place in the batch, and its channel. */
typedef struct {
    int64_t index, channel;
} site;

INLINE float operand(BOUND b, site at, int tensor) { return b.tensors[tensor][at.index]; }

/* The numbers are offsets in the constants. */
INLINE float fused_scale(float x, BOUND b, site at, int64_t scales, int64_t shifts)
{
    return x * b.constants[scales + at.channel] + b.constants[shifts + at.channel];
}

INLINE float fused_normalize(float x, BOUND b, site at, int64_t means, int64_t variances, float epsilon)
{
    return (x - b.constants[means + at.channel]) / vf32_sqrt(b.constants[variances + at.channel] + epsilon);
}

template <class Chain>
INLINE void store_result(BOUND b, site at, float x)
{
    b.tensors[0][at.index] = Chain::apply(x, b, at);
}

/* A chain with no layer before it. A thread takes one value. */
template <class Chain>
INLINE void elementwise(BOUND b, worker w)
{
    const int64_t size = b.sizes.outputs * b.sizes.pixels, i = (int64_t)w.x * w.count + w.id;
    const site at = {w.z * size + i, i / b.sizes.pixels};

    await_earlier_launches();
    if (i < size)
        store_result<Chain>(b, at, b.tensors[1][at.index]);
}
