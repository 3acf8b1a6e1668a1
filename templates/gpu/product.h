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

/* A panel past the end repeats the last, and is not stored. */
INLINE int existing_panel(BOUND b, int panel) { return panel < b.weights.panels ? panel : b.weights.panels - 1; }

/* A line is a word of each output. */
INLINE int panel_lines(format f, BOUND b) { return (int)((unsigned)b.weights.slices / (f.block / SLICE)) * f.words; }

INLINE GLOBAL const uint32_t *panel_words(format f, BOUND b, int panel)
{
    return (GLOBAL const uint32_t *)(b.constants + b.weights.words) + (int64_t)existing_panel(b, panel) * panel_lines(f, b) * LANES;
}

INLINE GLOBAL const code_table *table_of(BOUND b, int pass) { return (GLOBAL const code_table *)(b.constants + b.weights.tables) + pass; }

/* A slice past the end repeats the last, which then meets zeros. */
INLINE slice_ref slice_at(format f, BOUND b, int pass, int panel, int slice)
{
    const unsigned per_block = f.block / SLICE, index = slice < b.weights.slices ? slice : b.weights.slices - 1;
    const slice_ref s = {{panel_words(f, b, panel) + (int64_t)(index / per_block) * f.words * LANES, table_of(b, pass), 0, 0, 0},
                         (int)(index % per_block) * SLICE_QUADS};
    return s;
}

INLINE vi32 slice_codes(format f, slice_ref s, int lane, int quad)
{
    s.block.lane = lane;
    return format_codes(f, s.block, s.first_quad | quad);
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

/* Loads COUNT inputs of a row, from runs of RUN places that begin STRIDE apart. No load waits for another input. */
template <int COUNT, int RUN, int STRIDE>
INLINE void gather_inputs(BOUND b, int row, int64_t first, LOCAL float *x)
{
    GLOBAL const float *from = b.tensors[1] + row * b.sizes.inputs;
    int inputs[COUNT];

    if (b.weights.order == 0 && first + (COUNT / RUN - 1) * STRIDE + RUN <= b.sizes.inputs) {
        UNROLL for (int i = 0; i < COUNT; i++)
            x[i] = from[first + i / RUN * STRIDE + i % RUN];
        return;
    }
    UNROLL for (int i = 0; i < COUNT; i++)
        inputs[i] = input_at(b, first + i / RUN * STRIDE + i % RUN);
    UNROLL for (int i = 0; i < COUNT; i++)
        x[i] = inputs[i] < 0 ? 0 : from[inputs[i]];
}

/* The largest among so many neighbouring threads. */
INLINE float warp_largest(float x, int threads)
{
    UNROLL for (int distance = 1; distance < threads; distance *= 2)
        x = vf32_max(x, lane_exchange(x, distance));
    return x;
}

INLINE int64_t places_of(BOUND b) { return (int64_t)b.weights.steps * STEP; }

/* Stages rows of floats. A thread takes one place. */
INLINE void stage_floats(BOUND b, worker w)
{
    const int64_t place = (int64_t)w.x * w.count + w.id;
    float x;

    await_earlier_launches();
    gather_inputs<1, 1, 0>(b, w.z, place, &x);
    if (place < places_of(b))
        b.scratch[b.sizes.staged + w.z * places_of(b) + place] = x;
}

/* Takes an output's sums in ROWS rows, of which the first exists. All that the chain needs is loaded before any store. */
template <class Chain, int ROWS>
INLINE void finish_outputs(BOUND b, int first_row, int64_t output, LOCAL float *sums)
{
    const float bias = b.constants[b.weights.biases + output];
    const int64_t first = first_row * b.sizes.outputs + output;

    UNROLL for (int i = 0; i < ROWS; i++) {
        const site at = {first_row + i < b.rows ? first + i * b.sizes.outputs : first, output};
        sums[i] = Chain::apply(sums[i] * b.weights.multiplier + bias, b, at);
    }
    UNROLL for (int i = 0; i < ROWS; i++)
        if (first_row + i < b.rows)
            b.tensors[0][first + i * b.sizes.outputs] = sums[i];
}

INLINE GLOBAL float *partial_at(BOUND b, int split, int row, int64_t output)
{
    return b.scratch + b.sizes.partials + ((int64_t)split * b.rows + row) * b.sizes.outputs + output;
}

/* Takes a group's sums likewise. Where several groups split the inputs, add_splits() finishes them. */
template <class Chain, int ROWS>
INLINE void deliver(BOUND b, worker w, int first_row, int64_t output, LOCAL float *sums)
{
    if (first_row >= b.rows || output >= b.sizes.outputs)
        return;
    if (b.tiling.splits == 1)
        return finish_outputs<Chain, ROWS>(b, first_row, output, sums);
    UNROLL for (int i = 0; i < ROWS; i++)
        if (first_row + i < b.rows)
            partial_at(b, w.y, first_row, output)[i * b.sizes.outputs] = sums[i];
}

/* A thread takes an output in ROWS rows. The order is fixed, unlike that of atomic additions, so every run gives the
 * same bits. */
template <class Chain, int ROWS>
INLINE void add_splits(BOUND b, worker w)
{
    enum { TOGETHER = ROWS == 1 ? 8 : 2 };
    const int64_t output = (int64_t)w.x * w.count + w.id;
    const int first_row = w.z * ROWS;
    float sums[ROWS] = {};

    await_earlier_launches();
    if (output >= b.sizes.outputs)
        return;
    ROLLED for (int first = 0; first < b.tiling.splits; first += TOGETHER) {
        UNROLL for (int i = 0; i < TOGETHER * ROWS; i++) {
            const int split = first + i / ROWS, row = first_row + i % ROWS;
            sums[i % ROWS] += split < b.tiling.splits && row < b.rows ? *partial_at(b, split, row, output) : 0;
        }
    }
    finish_outputs<Chain, ROWS>(b, first_row, output, sums);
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
