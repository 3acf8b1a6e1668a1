/* The executor runs a list of steps on a team of threads, each with its own scratch memory. */
#pragma once

#include "runtime/clock.h"
#include "runtime/pipeline.h"
#include "runtime/threader.h"

enum { MOST_THREADS = 1 << 16 };

typedef struct {
    threader team;
    const step *const *list;
    char *scratch;
    size_t scratch_bytes;
    int tier;
    char error[CAUSE_BYTES];
    double *seconds; /* null, or where to add each pass's time, by the index of its first step */
} executor;

/* The steps of the list from `first` until `end`, or its own end. */
typedef struct {
    executor *self;
    float *const *spaces;
    ptrdiff_t first, end, batch;
} executor_order;

typedef char an_order_fits_the_threader[sizeof(executor_order) <= ORDER_WORDS * sizeof(uint64_t) ? 1 : -1];

/* One thread's view of a pass: a step, and those joined to it. */
typedef struct {
    const step *const *steps;
    task common; /* what its tasks share */
    ptrdiff_t batch, groups;
    ptrdiff_t held; /* the strip that scratch memory holds */
} executor_pass;

/* Runs the first of `tasks`, with those that merge with it, and returns the next. */
static ptrdiff_t executor_task(executor_pass *pass, range tasks)
{
    const step *const *steps = pass->steps;
    task t = pass->common;
    const ptrdiff_t strip = tasks.begin / t.bands;
    const range images = part_of(pass->batch, strip / t.strips, pass->groups);

    t.shared = t.phase ? t.spaces[ARENA] + steps[0]->tasks.shared : NULL;
    t.band = tasks.begin % t.bands;
    t.more_bands = steps[0]->tasks.merges_bands ? lesser(t.bands - t.band, length_of(tasks)) - 1 : 0;
    t.strip = strip % t.strips;
    t.image = images.begin;
    t.images = images.end - images.begin;
    t.fresh = steps[0]->pipe || t.phase || pass->held != strip;
    pass->held = strip;
    if (steps[0]->pipe)
        pipeline_task(steps, &t);
    else
        do
            (*steps)->run((*steps)->layer, &t);
        while ((*steps++)->joined);
    return tasks.begin + 1 + t.more_bands;
}

static void executor_tasks(void *pass, range tasks)
{
    while (tasks.begin < tasks.end)
        tasks.begin = executor_task(pass, tasks);
}

static ptrdiff_t image_groups(const grid *tasks, ptrdiff_t batch, ptrdiff_t threads)
{
    if (batch <= tasks->least_images)
        return 1;
    const ptrdiff_t fewest = ceil_div(batch, tasks->images);
    return greater(fewest, lesser(round_up(fewest, threads), batch / tasks->least_images));
}

static ptrdiff_t band_count(const grid *tasks, int tier, ptrdiff_t batch, ptrdiff_t groups, ptrdiff_t threads)
{
    const ptrdiff_t bands = tasks->bands[tier];

    if (bands * groups < threads && bands < tasks->most_bands) {
        const ptrdiff_t worth = (ptrdiff_t)(tasks->image_bands * (float)batch) / groups;

        return greater(bands, lesser(lesser(worth, tasks->most_bands), ceil_div(threads, groups)));
    }
    if (tasks->thread_tasks && groups > 1)
        return lesser(bands, ceil_div(tasks->thread_tasks * threads, groups));
    return tasks->few_bands ? lesser(bands, threads) : bands;
}

static void run_pass(worker *me, const executor_order *order, const step *const *steps)
{
    executor *self = order->self;
    const grid *division = &steps[0]->tasks;
    const ptrdiff_t threads = self->team.threads;
    const int phased = order->batch == 1 && division->phased_tier && self->tier >= division->phased_tier;
    executor_pass pass = {steps, {.spaces = order->spaces}, order->batch, image_groups(division, order->batch, threads), -1};
    task *t = &pass.common;

    t->scratch = (float *)(self->scratch + (size_t)me->thread * self->scratch_bytes);
    t->error = self->error;
    t->strips = phased ? 1 : division->strips[self->tier];
    t->bands = phased ? threads : band_count(division, self->tier, order->batch, pass.groups, threads);

    const ptrdiff_t tasks = pass.groups * t->strips * t->bands;
    t->alone = tasks == 1;
    for (t->phase = phased; t->phase <= (phased ? PHASES : 0); t->phase++)
        threader_pass(me, executor_tasks, &pass, tasks);
}

/* The index of the first step of the next pass. */
static ptrdiff_t pass_after(const step *const *list, ptrdiff_t index)
{
    while (list[index++]->joined) {
    }
    return index;
}

static void executor_job(worker *me, const void *bytes)
{
    executor_order order;

    memcpy(&order, bytes, sizeof order);
    const step *const *list = order.self->list;
    double *seconds = me->thread == 0 ? order.self->seconds : NULL;

    for (ptrdiff_t i = order.first; i < order.end && list[i]; i = pass_after(list, i)) {
        const int64_t start = seconds ? nanoseconds_now() : 0;

        run_pass(me, &order, list + i);
        if (seconds)
            seconds[i] += 1e-9 * (double)(nanoseconds_now() - start);
    }
}

static void executor_run(executor *self, float *const *spaces, ptrdiff_t first, ptrdiff_t end, ptrdiff_t batch)
{
    const float_mode callers_mode = float_mode_swap(COMPUTE_MODE);
    const executor_order order = {self, spaces, first, end, batch};

    threader_run(&self->team, &order, sizeof order);
    float_mode_swap(callers_mode);
}

static void executor_stop(executor *self, supply memory)
{
    threader_stop(&self->team, memory);
    supply_return(memory, self->scratch);
}

/* Returns null, or the cause of failure with nothing left to undo. */
static const char *executor_start(executor *self, const step *const *list, ptrdiff_t threads, uint64_t scratch_bytes, supply *memory)
{
    if (threads < 1 || threads > MOST_THREADS)
        return "the number of threads must be from 1 to 65536";
    memset(self, 0, sizeof *self);
    while (self->tier < TIERS - 1 && (1 << self->tier) < threads)
        self->tier++;
    self->list = list;
    scratch_bytes += BLOCK_ALIGNMENT; /* so that no two threads share a pair of lines */
    self->scratch_bytes = (size_t)scratch_bytes;
    self->scratch = supply_take(memory, scratch_bytes * (uint64_t)threads);
    if (!self->scratch)
        return "out of memory";

    const char *cause = threader_start(&self->team, executor_job, threads, memory);
    if (cause)
        executor_stop(self, *memory);
    return cause;
}
