/* A program is the network compiled for one instruction set: steps that pack its parameters, and
 * steps that run it. This is all that the Net and the Engine know of kernels. */
#pragma once

#include "runtime/base.h"

/* The memory that steps address. The caller's tensors follow, in the order of the arguments. */
enum { ARENA, CONSTANTS, PARAMS, ARGUMENTS };

/* A pipeline has no parameters or arguments, and the spaces from here on are its pipes. */
enum { PIPES = PARAMS };

/* The thread's own scratch memory, which is not among the spaces. Only the records of quantized layers lie there. */
enum { SCRATCH = -1 };

/* A tensor in memory, in floats. Channel c of pixel p is at offset + p * stride + c, and pixels
 * are numbered on through the batch. A stride of 0 gives every pixel the same channels. */
typedef struct {
    int space;
    ptrdiff_t offset, stride;
} view;

/* Tier i serves teams of up to 2^i threads, and the last tier all larger ones. */
enum { TIERS = 7 };

/* How a step divides into tasks: groups of images, then strips of pixels, then bands of channels.
 * Groups are about equal, and have at most `images`. They shrink towards `least_images` to give each thread its own.
 *
 * Where one image gives too few tasks, a step may instead run in phases, with a band of each for every
 * thread. It does so from `phased_tier` on, unless that is 0. */
enum { PHASES = 3 };

typedef struct {
    ptrdiff_t images, least_images;
    int strips[TIERS], bands[TIERS];
    int few_bands; /* no more than there are threads */
    int merges_bands; /* neighbouring bands that a thread takes at once are one task */
    int thread_tasks; /* with several groups, bands widen until each thread has about this many tasks, unless it is 0 */
    int most_bands;   /* a group whose images are worth more bands takes up to this many, so that no thread is idle */
    float image_bands; /* what each is worth */
    int phased_tier;
    ptrdiff_t shared; /* in the arena, for what one phase hands to the next */
} grid;

enum { CAUSE_BYTES = 200 };

typedef struct {
    float *const *spaces;
    float *scratch; /* the thread's own */
    float *shared;
    int phase;      /* from 1 to PHASES, or 0 */
    int fresh;      /* 0 if the thread's last task had the same strip, so scratch still holds it */
    int alone;      /* it is the only task of its pass */
    ptrdiff_t image, images, strip, strips, band, bands;
    ptrdiff_t more_bands; /* that follow `band`, and are this task's too */
    char *error; /* CAUSE_BYTES, where a packing step says what is wrong with the parameters */
} task;

/* A step's result in a pipeline, and the window that the next step slides down it. */
typedef struct {
    ptrdiff_t lines, line_floats, capacity; /* in all, in each, and that the buffer has room for */
    ptrdiff_t buffer;                       /* its offset in scratch memory */
    ptrdiff_t extent, stride, padding, next_lines;
} pipe_shape;

typedef struct {
    void (*run)(const void *layer, const task *t);
    const void *layer;
    grid tasks;
    int joined; /* the next step has the same grid, and each of its tasks follows ours at once */
    const pipe_shape *pipe; /* unless null, the joined steps run as in runtime/pipeline.h */
} step;

/* A tensor of the arena that lies image by image. Both numbers count floats. */
typedef struct {
    ptrdiff_t offset, image_floats;
} carried_tensor;

/* The first `steps` of inference take a batch one image at a time, so that their tensors stay in the cache.
 * `carried` has what they hand to the other steps, and ends with an empty one. */
typedef struct {
    ptrdiff_t steps;
    const carried_tensor *carried;
} lead_steps;

/* The lists end with a null pointer. An export writes something of the Net to its one argument. */
typedef struct {
    const char *platform;
    const char *(*cpu_check)(void);
    const step *const *packing, *const *inference, *const *exports;
    lead_steps lead;
    uint64_t constant_bytes, arena_bytes, packing_scratch_bytes, scratch_bytes;
    uint64_t margin_bytes; /* after the constants, for prefetches */
} program;

HELPER float *view_at(const view *v, float *const *spaces, ptrdiff_t pixel, ptrdiff_t channel)
{
    return spaces[v->space] + v->offset + pixel * v->stride + channel;
}

HELPER float *constants_at(const task *t, ptrdiff_t offset) { return t->spaces[CONSTANTS] + offset; }

/* Fields of the parameter struct may have any alignment. */
HELPER const uint8_t *params_at(const task *t, ptrdiff_t offset_bytes)
{
    return (const uint8_t *)t->spaces[PARAMS] + offset_bytes;
}

/* The task's share of `per_image` things, numbered on through the batch. */
HELPER range strip_of(const task *t, ptrdiff_t per_image)
{
    range strip = part_of(per_image * t->images, t->strip, t->strips);

    strip.begin += t->image * per_image;
    strip.end += t->image * per_image;
    return strip;
}

HELPER range band_of(const task *t, ptrdiff_t total)
{
    range band = part_of(total, t->band, t->bands);

    if (t->more_bands > 0)
        band.end = part_of(total, t->band + t->more_bands, t->bands).end;
    return band;
}
