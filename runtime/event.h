/* A counter that threads can wait on: they spin briefly, then yield, then sleep. */
#pragma once

#include "runtime/atomic.h"
#include "runtime/clock.h"
#include "runtime/processor.h"

#include <sched.h>

typedef struct {
    counter count, sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} event;

/* Waking a sleeper takes tens of microseconds, so a thread stays up through the gap between two
 * layers. It yields for most of that time, in case the thread that it waits for needs its core. */
enum { SPINS_PER_YIELD = 128, PATIENCE_NANOSECONDS = 300000 };

static void event_init(event *e)
{
    const event fresh = {0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    *e = fresh;
}

static void event_destroy(event *e)
{
    pthread_mutex_destroy(&e->lock);
    pthread_cond_destroy(&e->changed);
}

static void event_wake(event *e)
{
    if (counter_load(&e->sleepers) == 0)
        return;
    pthread_mutex_lock(&e->lock);
    pthread_cond_broadcast(&e->changed);
    pthread_mutex_unlock(&e->lock);
}

static void event_advance(event *e, counter amount)
{
    counter_add(&e->count, amount);
    event_wake(e);
}

/* Sleeps until the count reaches `goal`. */
static void event_sleep(event *e, counter goal)
{
    pthread_mutex_lock(&e->lock);
    counter_add(&e->sleepers, 1);
    while (counter_load(&e->count) < goal)
        pthread_cond_wait(&e->changed, &e->lock);
    counter_add(&e->sleepers, (counter)-1);
    pthread_mutex_unlock(&e->lock);
}

/* Returns when the count reaches `goal`. */
static void event_wait(event *e, counter goal)
{
    int64_t deadline = 0;

    for (;;) {
        for (int spin = 0; spin < SPINS_PER_YIELD; spin++) {
            if (counter_load(&e->count) >= goal)
                return;
            processor_pause();
        }
        const int64_t now = nanoseconds_now();
        if (deadline == 0)
            deadline = now + PATIENCE_NANOSECONDS;
        if (now > deadline)
            break;
        sched_yield();
    }
    event_sleep(e, goal);
}
