/* What the products of weights and inputs share. None of them knows a format: each is given a struct
 * whose get() returns one, and whose TABLES tells whether it can take several passes.
 *
 * A panel is LANES outputs, a slice is 32 places for inputs, and a step is four slices. In a warp,
 * thread 4g + t decodes slice t of the step for outputs 4g to 4g + 3, so a load is 16 bytes, and eight
 * threads read a whole line. A kernel before the product stages the inputs: it gathers them into
 * their places, and pads them with zeros to whole steps. */
#pragma once

#include "templates/gpu/fused.h"

enum { SLICE = 32, SLICE_QUADS = 8, STEP_SLICES = 4, STEP = SLICE * STEP_SLICES, THREAD_OUTPUTS = 4 };

typedef struct {
    block_ref block;
    int first_quad;
} slice_ref;

/* A slice past the end repeats the last, which then meets zeros. So does a panel, which is not stored. */
INLINE slice_ref slice_at(format f, BOUND b, int pass, int panel, int slice)
{
    const int panels = (int)((b.sizes.outputs + LANES - 1) / LANES);
    const unsigned per_block = f.block / SLICE, index = slice < b.weights.slices ? slice : b.weights.slices - 1;
    const int64_t block = (int64_t)(panel < panels ? panel : panels - 1) * (b.weights.slices / per_block) + index / per_block;
    const slice_ref s = {{(GLOBAL const uint32_t *)(b.constants + b.weights.words) + block * f.words * LANES,
                          (GLOBAL const code_table *)(b.constants + b.weights.tables) + pass, 0},
                         (int)(index % per_block) * SLICE_QUADS};
    return s;
}

INLINE vi32 slice_codes(format f, slice_ref s, int lane, int quad)
{
    s.block.lane = lane;
    return format_codes(f, s.block, s.first_quad + quad);
}

/* That of one of the slice's inputs. */
INLINE scaling slice_scaling(format f, slice_ref s, int lane, int input)
{
    s.block.lane = lane;
    return format_scaling(f, s.block, 4 * s.first_quad / f.group + input / f.group);
}

INLINE float slice_weight(format f, slice_ref s, int lane, int input)
{
    return format_weight(f, slice_codes(f, s, lane, input / 4), input % 4, slice_scaling(f, s, lane, input));
}

/* The quads of a slice that share a scaling. */
INLINE int group_quads(format f) { return f.group >= SLICE || f.group == 1 ? SLICE_QUADS : f.group / 4; }

template <class Format>
INLINE int passes_of(BOUND b)
{
    return Format::TABLES > 1 ? b.weights.passes : 1;
}

/* The input at a place, or -1. */
INLINE int input_at(BOUND b, int64_t place)
{
    if (b.weights.order == 0)
        return place < b.sizes.inputs ? (int)place : -1;
    return place < (int64_t)b.weights.slices * SLICE ? ((GLOBAL const int32_t *)(b.constants + b.weights.order))[place] : -1;
}

INLINE float gather_input(BOUND b, int row, int64_t place)
{
    const int input = input_at(b, place);
    return input < 0 ? 0 : b.tensors[1][row * b.sizes.inputs + input];
}

INLINE int64_t places_of(BOUND b) { return (int64_t)b.weights.steps * STEP; }

/* Stages rows of floats. A thread takes one place. */
INLINE void stage_floats(BOUND b, worker w)
{
    const int64_t place = (int64_t)w.x * w.count + w.id;

    if (place < places_of(b))
        b.scratch[b.sizes.staged + w.z * places_of(b) + place] = gather_input(b, w.z, place);
}

template <class Chain>
INLINE void finish_output(BOUND b, int row, int64_t output, float sum)
{
    const site at = {row * b.sizes.outputs + output, output};
    store_result<Chain>(b, at, sum * b.weights.multiplier + b.constants[b.weights.biases + output]);
}

INLINE GLOBAL float *partial_at(BOUND b, int split, int row, int64_t output)
{
    return b.scratch + b.sizes.partials + ((int64_t)split * b.rows + row) * b.sizes.outputs + output;
}

/* Takes a group's sum. Where several groups split the inputs, add_splits() finishes it. */
template <class Chain>
INLINE void deliver(BOUND b, worker w, int row, int64_t output, float sum)
{
    if (row >= b.rows || output >= b.sizes.outputs)
        return;
    if (b.splits > 1)
        *partial_at(b, w.y, row, output) = sum;
    else
        finish_output<Chain>(b, row, output, sum);
}

/* The order is fixed, unlike that of atomic additions, so every run gives the same bits. */
template <class Chain>
INLINE void add_splits(BOUND b, worker w)
{
    const int64_t output = (int64_t)w.x * w.count + w.id;
    float sum = 0;

    if (output >= b.sizes.outputs)
        return;
    for (int split = 0; split < b.splits; split++)
        sum += *partial_at(b, split, w.z, output);
    finish_output<Chain>(b, w.z, output, sum);
}

/* Writes weights as rows of floats. A thread takes one place of one output. */
template <class Format>
INLINE void decompress(BOUND b, worker w)
{
    const format f = Format::get();
    const int64_t place = (int64_t)w.x * w.count + w.id;
    const int input = input_at(b, place), output = b.first + w.z;
    float weight = 0;

    if (input < 0)
        return;
    ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
        const float part = slice_weight(f, slice_at(f, b, pass, output / LANES, (int)(place / SLICE)), output % LANES, (int)(place % SLICE));
        weight = pass ? weight + part : part;
    }
    b.tensors[0][w.z * b.sizes.inputs + input] = weight * b.weights.multiplier;
}
