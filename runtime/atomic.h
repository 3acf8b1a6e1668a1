/* Sequentially consistent counters. C99 has none: they are builtins, or else take a lock. */
#pragma once

#include "runtime/base.h"

#include <pthread.h>

typedef uint64_t counter;

#if defined(__GNUC__) && __GCC_ATOMIC_LLONG_LOCK_FREE == 2

HELPER counter counter_load(counter *c) { return __atomic_load_n(c, __ATOMIC_SEQ_CST); }
HELPER counter counter_add(counter *c, counter n) { return __atomic_add_fetch(c, n, __ATOMIC_SEQ_CST); }

/* Orders earlier writes only. */
HELPER void counter_publish(counter *c, counter n) { __atomic_store_n(c, n, __ATOMIC_RELEASE); }

HELPER int counter_replace(counter *c, counter expected, counter n)
{
    return __atomic_compare_exchange_n(c, &expected, n, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

#else

static pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER;

HELPER counter counter_add(counter *c, counter n)
{
    pthread_mutex_lock(&counter_lock);
    n = *c += n;
    pthread_mutex_unlock(&counter_lock);
    return n;
}

HELPER int counter_replace(counter *c, counter expected, counter n)
{
    pthread_mutex_lock(&counter_lock);
    const int same = *c == expected;
    if (same)
        *c = n;
    pthread_mutex_unlock(&counter_lock);
    return same;
}

HELPER counter counter_load(counter *c) { return counter_add(c, 0); }

HELPER void counter_publish(counter *c, counter n)
{
    while (!counter_replace(c, counter_load(c), n)) {
    }
}

#endif
