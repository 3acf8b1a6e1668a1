/* The executor runs a list of steps on a team of threads, each with its own scratch memory. */
#pragma once

#include "runtime/clock.h"
#include "runtime/pipeline.h"
#include "runtime/threader.h"

/* The head of a thread's scratch memory says which strip the rest holds. */
typedef struct {
    uint64_t pass;
    ptrdiff_t strip;
} scratch_label;

enum { SCRATCH_LABEL_BYTES = 2 * CACHE_LINE, MOST_THREADS = 1 << 16 };

/* A pass is one parallel job: a step, and those joined to it. */
typedef struct {
    threader team;
    char *scratch;
    size_t scratch_bytes;
    int tier, phase;
    float *const *spaces;
    const step *const *list, *const *steps; /* all, and those of this pass */
    ptrdiff_t batch, groups, strips, bands, tasks;
    uint64_t pass;
    char error[CAUSE_BYTES];
    double *seconds; /* null, or where to add each pass's time, by the index of its first step */
} executor;

static void executor_task(void *context, ptrdiff_t thread, ptrdiff_t index)
{
    executor *self = context;
    const step *const *steps = self->steps;
    const grid *tasks = &steps[0]->tasks;
    char *scratch = self->scratch + (size_t)thread * self->scratch_bytes;
    scratch_label *label = (scratch_label *)scratch;
    task t;

    t.spaces = self->spaces;
    t.scratch = (float *)(scratch + SCRATCH_LABEL_BYTES);
    t.error = self->error;
    t.alone = self->tasks == 1;
    t.phase = self->phase;
    t.shared = t.phase ? t.spaces[ARENA] + tasks->shared : NULL;
    t.strips = self->strips;
    t.bands = self->bands;

    const ptrdiff_t strip = index / t.bands;
    const range images = part_of(self->batch, strip / t.strips, self->groups);
    t.band = index % t.bands;
    t.strip = strip % t.strips;
    t.image = images.begin;
    t.images = images.end - images.begin;
    t.fresh = steps[0]->pipe || t.phase || label->pass != self->pass || label->strip != strip;
    label->pass = self->pass;
    label->strip = strip;
    if (steps[0]->pipe) {
        pipeline_task(steps, &t);
        return;
    }
    do
        (*steps)->run((*steps)->layer, &t);
    while ((*steps++)->joined);
}

static ptrdiff_t image_groups(const grid *tasks, ptrdiff_t batch, ptrdiff_t threads)
{
    if (batch <= tasks->least_images)
        return 1;
    const ptrdiff_t fewest = ceil_div(batch, tasks->images);
    return greater(fewest, lesser(round_up(fewest, threads), batch / tasks->least_images));
}

static void executor_pass(executor *self, const grid *tasks)
{
    const ptrdiff_t threads = self->team.threads, bands = tasks->bands[self->tier];
    const int phased = self->batch == 1 && tasks->phased_tier && self->tier >= tasks->phased_tier;

    self->pass++;
    self->groups = image_groups(tasks, self->batch, threads);
    self->strips = phased ? 1 : tasks->strips[self->tier];
    self->bands = phased ? threads : tasks->few_bands ? lesser(bands, threads) : bands;
    self->tasks = self->groups * self->strips * self->bands;
    for (self->phase = phased; self->phase <= (phased ? PHASES : 0); self->phase++)
        threader_run(&self->team, executor_task, self, self->tasks);
}

/* Runs the steps of the list from `first` until `end`, or its own end, or one that sets self->error. */
static void executor_run(executor *self, ptrdiff_t first, ptrdiff_t end, ptrdiff_t batch)
{
    const float_mode callers_mode = float_mode_swap(COMPUTE_MODE);

    self->batch = batch;
    self->steps = self->list + first;
    while (self->steps - self->list < end && *self->steps && !self->error[0]) {
        const int64_t start = self->seconds ? nanoseconds_now() : 0;

        executor_pass(self, &(*self->steps)->tasks);
        if (self->seconds)
            self->seconds[self->steps - self->list] += 1e-9 * (double)(nanoseconds_now() - start);
        while ((*self->steps++)->joined) {
        }
    }
    float_mode_swap(callers_mode);
}

static void executor_stop(executor *self, supply memory)
{
    threader_stop(&self->team, memory);
    supply_return(memory, self->scratch);
}

/* Returns null, or the cause of failure with nothing left to undo. */
static const char *executor_start(executor *self, ptrdiff_t threads, uint64_t scratch_bytes, supply *memory)
{
    if (threads < 1 || threads > MOST_THREADS)
        return "the number of threads must be from 1 to 65536";
    memset(self, 0, sizeof *self);
    while (self->tier < TIERS - 1 && (1 << self->tier) < threads)
        self->tier++;
    scratch_bytes += SCRATCH_LABEL_BYTES;
    self->scratch_bytes = (size_t)scratch_bytes;
    self->scratch = supply_take(memory, scratch_bytes * (uint64_t)threads);
    if (!self->scratch)
        return "out of memory";
    for (ptrdiff_t thread = 0; thread < threads; thread++)
        memset(self->scratch + (size_t)thread * self->scratch_bytes, 0, SCRATCH_LABEL_BYTES);

    const char *cause = threader_start(&self->team, threads, memory);
    if (cause)
        executor_stop(self, *memory);
    return cause;
}
