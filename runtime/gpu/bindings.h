/* What the host tells a kernel. Both compile this file, so it has no type whose size could differ. */
#pragma once

/* LANES is both the threads in a warp, or SIMD group, and the outputs in a panel of weights. */
enum { LANES = 32, PANEL_CHANNELS = LANES, MOST_TENSORS = 18 };

/* Tensors are in the caller's order, so channel c of pixel p is at c * pixels + p in its image. */
typedef struct {
    int64_t inputs, outputs, pixels; /* channels, and pixels in each */
    int64_t staged, partials;        /* a product's offsets in scratch memory */
    int64_t norms;                   /* in the constants: see measure() */
    int64_t factor, factor_size, row_step, column_step, order, run; /* see hadamard() */
} layer_sizes;

/* Where a product's weights are in the constants, and what NetCreate has learned of them. */
typedef struct {
    int64_t words, biases, tables;
    int64_t order; /* 0 if the inputs keep their own */
    int32_t panels, slices, steps, passes;
    float multiplier;
} layer_weights;

/* How a launch divides a product. */
typedef struct {
    int32_t splits;       /* groups of threads that share a sum over the inputs */
    int32_t panels, team; /* in a group, and the warps there that share each */
    int32_t bands;        /* of rows, in a tile */
    int32_t slots;        /* turns of a team that are fetched at one time */
} product_tiling;

typedef struct {
    GLOBAL float *tensors[MOST_TENSORS]; /* the result, the source, then operands of fused layers */
    GLOBAL float *constants;
    GLOBAL float *scratch;
    layer_sizes sizes;
    layer_weights weights;
    product_tiling tiling;
    int32_t rows;  /* images, or else the outputs to decompress */
    int32_t first; /* of those outputs */
} bindings;
