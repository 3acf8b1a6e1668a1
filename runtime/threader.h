/* The threader runs jobs on a fixed team. Its caller is thread 0.
 *
 * A job is a series of passes, and a pass has numbered tasks. Every thread works out the series for itself, so that
 * between two passes only one counter travels from core to core.
 *
 * Each thread owns a consecutive range of the tasks, so that it meets the same part of a tensor
 * from layer to layer; when it has finished, it steals from the far end of the others' ranges.
 * Owner and thief alike take half of what is left, so they take seldom and still end together.
 * A pass ends when its tasks are done, so a thread that the system has paused delays nobody.
 *
 * Tasks have tickets, numbered on through all passes and jobs. Counters of tickets only rise, so
 * none needs a reset, and a thread that is late finds that the tickets of its pass are gone. */
#pragma once

#include "runtime/event.h"
#include "runtime/job.h"
#include "runtime/memory.h"

typedef struct {
    counter taken, stolen; /* each is one past a ticket of this member's range; the first grants tasks, and the second tells a thief which */
    char own_cache_lines[2 * CACHE_LINE];
    threader *team;
    pthread_t id;
} team_member;

struct threader {
    counter first_ticket, order[ORDER_WORDS]; /* of the latest job */
    event posted;                             /* one past first_ticket, once the order is whole */
    char own_cache_lines[2 * CACHE_LINE];
    event finished; /* counts tickets */
    char more_cache_lines[2 * CACHE_LINE];
    job_function *job;
    counter stopping;
    ptrdiff_t threads, started;
    team_member *members;
};

/* Takes the next `count` of the tickets from `begin` to `end`, or for 0 the larger half of those that are left.
 * Returns their places, counted from `begin`. */
static range take_tickets(counter *taken, counter begin, counter end, ptrdiff_t count)
{
    for (;;) {
        const counter seen = counter_load(taken), first = seen > begin ? seen : begin;

        if (first >= end)
            return (range){0, 0};
        const counter next = first + (count ? (counter)count : (end - first + 1) / 2);
        if (counter_replace(taken, seen, next))
            return (range){(ptrdiff_t)(first - begin), (ptrdiff_t)(next - begin)};
    }
}

static void finish_tickets(threader *team, counter count, counter goal)
{
    if (count > 0 && counter_add(&team->finished.count, count) == goal)
        event_wake(&team->finished);
}

/* Thread 0 calls the others to a job only when it has a pass to share. The ticket is written first and read last,
 * so a thread that meets any word of a later order also meets its ticket. */
static void post_order(worker *self)
{
    threader *team = self->team;

    counter_publish(&team->first_ticket, self->ticket);
    for (int i = 0; i < ORDER_WORDS; i++)
        counter_publish(&team->order[i], self->unposted[i]);
    event_advance(&team->posted, self->ticket + 1 - counter_load(&team->posted.count));
    self->unposted = NULL;
}

static void share_tasks(worker *self, task_function *run, void *context, ptrdiff_t tasks)
{
    threader *team = self->team;
    const ptrdiff_t owners = lesser(tasks, team->threads);
    const counter first = self->ticket, goal = first + (counter)tasks;

    for (ptrdiff_t i = 0; i < owners && counter_load(&team->finished.count) < goal; i++) {
        const ptrdiff_t owner = (self->thread + i) % owners;
        const range own = part_of(tasks, owner, owners);
        const counter begin = first + (counter)own.begin, end = first + (counter)own.end;
        team_member *member = &team->members[owner];
        ptrdiff_t done = 0;

        for (ptrdiff_t count; (count = length_of(take_tickets(&member->taken, begin, end, 0))) > 0; done += count) {
            ptrdiff_t index = own.begin + done;

            if (owner != self->thread)
                index = own.end - take_tickets(&member->stolen, begin, end, count).end;
            run(context, (range){index, index + count});
        }
        finish_tickets(team, (counter)done, goal);
    }
    self->ticket = goal;
    event_wait(&team->finished, goal);
}

/* Has each of the tasks run once, by some thread and with that thread's `context`, and waits for all. */
static void threader_pass(worker *self, task_function *run, void *context, ptrdiff_t tasks)
{
    if (self->team->threads == 1 || tasks <= 1) {
        if (self->thread == 0)
            run(context, (range){0, tasks});
        self->after_solo = 1;
        return;
    }
    if (self->unposted)
        post_order(self);
    if (self->after_solo) { /* one ticket stands for all that thread 0 has done alone */
        self->ticket++;
        if (self->thread == 0)
            finish_tickets(self->team, 1, self->ticket);
        event_wait(&self->team->finished, self->ticket);
        self->after_solo = 0;
    }
    share_tasks(self, run, context, tasks);
}

static void *threader_main(void *argument)
{
    team_member *member = argument;
    threader *team = member->team;

    float_mode_swap(COMPUTE_MODE);
    for (;;) {
        const counter seen = counter_load(&team->posted.count);
        counter order[ORDER_WORDS];

        if (counter_load(&team->stopping))
            return NULL;
        for (int i = 0; i < ORDER_WORDS; i++)
            order[i] = counter_load(&team->order[i]);
        const counter ticket = counter_load(&team->first_ticket);
        worker self = {team, member - team->members, ticket, NULL, 0};

        if (ticket + 1 == seen) /* or else a later order has begun to overwrite this one */
            team->job(&self, order);
        event_wait(&team->posted, seen + 1);
    }
}

/* An order has at most ORDER_WORDS. Returns when every task is done. */
static void threader_run(threader *team, const void *order, size_t bytes)
{
    counter words[ORDER_WORDS] = {0};
    worker self = {team, 0, counter_load(&team->finished.count), words, 0};

    memcpy(words, order, bytes);
    team->job(&self, order);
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
static const char *threader_start(threader *team, job_function *job, ptrdiff_t threads, supply *memory)
{
    memset(team, 0, sizeof *team);
    event_init(&team->posted);
    event_init(&team->finished);
    team->job = job;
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
