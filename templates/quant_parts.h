/* A large batch divides among threads by images first. Each part has records of its own, and goes from layer
 * to layer on the same cores, since cores that share no cache exchange data far more slowly than they read it
 * from memory. Every part reads all the weights, so those must be `cached`, and more parts must each have more
 * images. */
#pragma once

#include "runtime/program.h"

HELPER ptrdiff_t batch_parts(const task *t, int cached)
{
    ptrdiff_t parts = 1;

    while (cached && t->batch >= 2 * parts * 32 * parts && t->threads % (2 * parts) == 0)
        parts *= 2;
    return parts;
}

/* The task's share of a part's `total` things. Parts divide the tasks as threads do. */
HELPER range share_of_part(const task *t, ptrdiff_t part, ptrdiff_t parts, ptrdiff_t total)
{
    const range tasks = part_of(t->count, part, parts), none = {0, 0};
    const ptrdiff_t own = t->index - tasks.begin, count = greater(tasks.end - tasks.begin, 1);

    return own >= 0 && own < count ? part_of(total, own, count) : none;
}
