/* A deputy is a thread that makes one call at a time while its caller sleeps.
 *
 * An Engine's thread 0 is normally whichever thread calls it, which saves two hand-overs in each
 * inference. That thread has no lasting identifier, so a deputy takes its place once the user
 * asks for one. */
#pragma once

#include "runtime/threader.h"

typedef struct {
    event asked, answered;
    counter running;
    void (*function)(void *); /* null asks the thread to end */
    void *argument;
    pthread_t id;
} deputy;

static void *deputy_main(void *argument)
{
    deputy *self = argument;

    for (counter call = 1;; call++) {
        event_wait(&self->asked, call);
        if (!self->function)
            return NULL;
        self->function(self->argument);
        event_advance(&self->answered, 1);
    }
}

static void deputy_init(deputy *self)
{
    event_init(&self->asked);
    event_init(&self->answered);
    self->running = 0;
}

/* Starts the thread unless it runs already, and returns whether it does. Any thread may call this. */
static int deputy_start(deputy *self)
{
    pthread_mutex_lock(&self->answered.lock);
    if (!counter_load(&self->running) && pthread_create(&self->id, NULL, deputy_main, self) == 0)
        counter_add(&self->running, 1);
    pthread_mutex_unlock(&self->answered.lock);
    return counter_load(&self->running) != 0;
}

/* Gives the identifier of a thread of the team, whose thread 0 the deputy becomes. Returns null, or
 * the cause of failure. */
HELPER const char *thread_id(const threader *team, deputy *first, ptrdiff_t index, pthread_t *id)
{
    if (index < 0 || index >= team->threads)
        return "the index must be at least 0 and less than the Engine's number of threads";
    if (index == 0 && !deputy_start(first))
        return "the system cannot start another thread";
    *id = index == 0 ? first->id : team->members[index].id;
    return NULL;
}

/* Makes the call on the deputy if it has started, and otherwise on this thread. */
static void deputy_call(deputy *self, void (*function)(void *), void *argument)
{
    if (!counter_load(&self->running)) {
        function(argument);
        return;
    }
    const counter call = counter_load(&self->asked.count) + 1;

    self->function = function;
    self->argument = argument;
    event_advance(&self->asked, 1);
    event_sleep(&self->answered, call);
}

static void deputy_destroy(deputy *self)
{
    if (counter_load(&self->running)) {
        self->function = NULL;
        event_advance(&self->asked, 1);
        pthread_join(self->id, NULL);
    }
    event_destroy(&self->asked);
    event_destroy(&self->answered);
}
