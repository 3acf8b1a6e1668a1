/* What a threader asks of its jobs. */
#pragma once

#include "runtime/base.h"

typedef struct threader threader;

/* One thread's place in a job. */
typedef struct {
    threader *team;
    ptrdiff_t thread;
    uint64_t ticket;          /* the first of the next pass */
    const uint64_t *unposted; /* the order, until the other threads have it */
    int after_solo;           /* thread 0 had the last pass to itself */
} worker;

enum { ORDER_WORDS = 5 };

/* Any number of threads run a job, each with a copy of the order, and all make the same calls of threader_pass().
 * One may still be here when the job is over, so outside its tasks it reads only the order and what never changes. */
typedef void job_function(worker *self, const void *order);
typedef void task_function(void *context, range tasks);
