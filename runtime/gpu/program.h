/* A network compiled for a GPU: steps that pack its parameters on the host, and steps that run it. */
#pragma once

#include "runtime/gpu/bindings.h"
#include "templates/quant_weights.h"

typedef struct {
    void (*run)(const void *layer, const task *t);
    const void *layer;
    ptrdiff_t bands;
} packing_step;

typedef enum { AT_CREATION, AT_INFERENCE, AT_EXPORT } occasion;

/* Products are tiled for two sizes of shared memory: 99 KiB, which every card can give a group, and LARGE_SHARED_BYTES. */
enum { SMALL_CARDS = 1, LARGE_CARDS = 2, ALL_CARDS = SMALL_CARDS | LARGE_CARDS, LARGE_SHARED_BYTES = 227 << 10 };

/* A launch of one kernel, which happens if it is for the card and the rows are in its range. Its grid is x by y
 * groups for each `group_rows` rows. */
typedef struct {
    int entry; /* in the program's list */
    occasion when;
    int cards, least_rows, most_rows;
    unsigned x, y, group_rows;
    unsigned threads, shared_bytes;
    product_tiling tiling;
} dispatch;

typedef struct {
    const view *tensors; /* as in `bindings` */
    int tensor_count;
    const dispatch *dispatches;
    int dispatch_count;
    const quant_weights *weights; /* or null */
    layer_sizes sizes;
} gpu_step;

typedef struct {
    ptrdiff_t floats; /* in one image */
    int written;
} argument;

/* The lists of steps end with a null pointer. */
typedef struct {
    const packing_step *const *packing;
    const gpu_step *const *steps;
    const argument *arguments;
    int argument_count;
    ptrdiff_t most_images;
    uint64_t constant_bytes, arena_bytes, packing_scratch_bytes, scratch_bytes;
} gpu_program;

/* The largest third dimension of a CUDA grid. */
enum { MOST_LAUNCH_ROWS = 65535 };
