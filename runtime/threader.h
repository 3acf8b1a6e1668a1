/* The threader runs numbered tasks on a fixed team. Its caller is thread 0.
 *
 * Each thread owns a consecutive range of the tasks, so that it meets the same part of a tensor
 * from layer to layer; when it has finished, it steals from the far end of the others' ranges.
 * A job ends when its tasks are done, so a thread that the system has paused delays nobody. */
#pragma once

#include "runtime/event.h"
#include "runtime/memory.h"

typedef void job_function(void *context, ptrdiff_t thread, ptrdiff_t index);
typedef struct threader threader;

typedef struct {
    counter tasks; /* the next task in the low half, and the end of the range in the high half */
    char own_cache_lines[2 * CACHE_LINE];
    threader *team;
    pthread_t id;
} team_member;

struct threader {
    job_function *job;
    void *context;
    event posted; /* counts jobs */
    char own_cache_lines[2 * CACHE_LINE];
    event finished; /* counts tasks */
    char more_cache_lines[2 * CACHE_LINE];
    counter stopping;
    ptrdiff_t threads, started;
    team_member *members;
};

/* Takes a task from one end of a member's range, or returns -1. */
static ptrdiff_t member_take(team_member *member, int from_front)
{
    for (;;) {
        const counter tasks = counter_load(&member->tasks);
        const counter next = tasks & 0xffffffff, end = tasks >> 32;

        if (next >= end)
            return -1;
        if (counter_replace(&member->tasks, tasks, from_front ? tasks + 1 : tasks - ((counter)1 << 32)))
            return (ptrdiff_t)(from_front ? next : end - 1);
    }
}

/* The job is read only while this thread holds one of its tasks, and so cannot change. */
static void threader_work(threader *team, ptrdiff_t thread)
{
    for (ptrdiff_t i = 0; i < team->threads; i++) {
        team_member *owner = &team->members[(thread + i) % team->threads];
        counter done = 0;

        for (ptrdiff_t index; (index = member_take(owner, i == 0)) >= 0; done++)
            team->job(team->context, thread, index);
        if (done)
            event_advance(&team->finished, done);
    }
}

static void *threader_main(void *argument)
{
    team_member *self = argument;
    threader *team = self->team;

    float_mode_swap(COMPUTE_MODE);
    for (;;) {
        const counter seen = counter_load(&team->posted.count);

        if (counter_load(&team->stopping))
            return NULL;
        threader_work(team, self - team->members);
        event_wait(&team->posted, seen + 1);
    }
}

/* Calls `job` for every index below `tasks`, which is less than 2^31, and waits for all. */
static void threader_run(threader *team, job_function *job, void *context, ptrdiff_t tasks)
{
    if (team->threads == 1 || tasks <= 1) {
        for (ptrdiff_t index = 0; index < tasks; index++)
            job(context, 0, index);
        return;
    }
    const counter goal = counter_load(&team->finished.count) + (counter)tasks;
    const ptrdiff_t owners = lesser(tasks, team->threads);

    team->job = job;
    team->context = context;
    for (ptrdiff_t thread = 0; thread < owners; thread++) {
        const range own = part_of(tasks, thread, owners);
        counter_publish(&team->members[thread].tasks, (counter)own.end << 32 | (counter)own.begin);
    }
    event_advance(&team->posted, 1);
    threader_work(team, 0);
    event_wait(&team->finished, goal);
}

/* Undoes threader_start(), also after a failure. */
static void threader_stop(threader *team, supply memory)
{
    counter_add(&team->stopping, 1);
    event_advance(&team->posted, 1);
    for (ptrdiff_t thread = 1; thread < team->started; thread++)
        pthread_join(team->members[thread].id, NULL);
    event_destroy(&team->posted);
    event_destroy(&team->finished);
    supply_return(memory, team->members);
}

/* Returns null, or the cause of failure. */
static const char *threader_start(threader *team, ptrdiff_t threads, supply *memory)
{
    memset(team, 0, sizeof *team);
    event_init(&team->posted);
    event_init(&team->finished);
    team->threads = threads;
    team->members = supply_take(memory, (size_t)threads * sizeof *team->members);
    if (!team->members)
        return "out of memory";
    memset(team->members, 0, (size_t)threads * sizeof *team->members);
    for (team->started = 1; team->started < threads; team->started++) {
        team_member *member = &team->members[team->started];

        member->team = team;
        if (pthread_create(&member->id, NULL, threader_main, member) != 0)
            return "the system cannot start that many threads";
    }
    return NULL;
}
