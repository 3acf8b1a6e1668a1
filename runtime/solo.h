/* The threader and the deputy of a build without threads: the caller does everything. */
#pragma once

#include "runtime/job.h"
#include "runtime/memory.h"

struct threader {
    job_function *job;
    ptrdiff_t threads;
};
typedef char deputy;

static const char *threader_start(threader *team, job_function *job, ptrdiff_t threads, supply *memory)
{
    (void)memory;
    team->job = job;
    team->threads = threads;
    return threads == 1 ? NULL : "the number of threads must be 1 in a build with INGOT_NO_THREADS";
}

static void threader_pass(worker *self, task_function *run, void *context, ptrdiff_t tasks)
{
    (void)self;
    run(context, (range){0, tasks});
}

static void threader_run(threader *team, const void *order, size_t bytes)
{
    worker self = {.team = team};

    (void)bytes;
    team->job(&self, order);
}

static void threader_stop(threader *team, supply memory) { (void)team, (void)memory; }

static void deputy_init(deputy *self) { (void)self; }
static void deputy_destroy(deputy *self) { (void)self; }

static void deputy_call(deputy *self, void (*function)(void *), void *argument)
{
    (void)self;
    function(argument);
}
