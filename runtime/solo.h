/* The threader and the deputy of a build without threads: the caller does everything. */
#pragma once

#include "runtime/memory.h"

typedef void job_function(void *context, ptrdiff_t thread, ptrdiff_t index);
typedef struct {
    ptrdiff_t threads;
} threader;
typedef char deputy;

static const char *threader_start(threader *team, ptrdiff_t threads, supply *memory)
{
    (void)memory;
    team->threads = threads;
    return threads == 1 ? NULL : "the number of threads must be 1 in a build with INGOT_NO_THREADS";
}

static void threader_run(threader *team, job_function *job, void *context, ptrdiff_t tasks)
{
    (void)team;
    for (ptrdiff_t index = 0; index < tasks; index++)
        job(context, 0, index);
}

static void threader_stop(threader *team, supply memory) { (void)team, (void)memory; }

static void deputy_init(deputy *self) { (void)self; }
static void deputy_destroy(deputy *self) { (void)self; }

static void deputy_call(deputy *self, void (*function)(void *), void *argument)
{
    (void)self;
    function(argument);
}
