/* Random jobs on teams of many sizes, with threads that fall behind: threader JOBS.
 * Each task runs once, after every task of the passes before it, and with its own job's order. */
#define _DEFAULT_SOURCE 1
#include "runtime/threader.h"

#include <assert.h>
#include <unistd.h>

enum { MOST_PASSES = 6, MOST_TASKS = 40 };

/* Plain memory, so that the thread sanitizer sees any access that the threader has not ordered. */
static int runs[MOST_PASSES][MOST_TASKS];
static uint64_t current_job;

typedef struct {
    uint64_t job;
    int pass;
} place;

static uint64_t mix(uint64_t a, uint64_t b) { return (a * 977 + b + 1) * 0x9e3779b97f4a7c15u * (a | 1) >> 33; }

static int passes_of(uint64_t job) { return 1 + (int)(mix(job, 100) % MOST_PASSES); }

static ptrdiff_t tasks_of(uint64_t job, int pass)
{
    const uint64_t n = mix(job, (uint64_t)pass);
    return n % 3 == 0 ? 1 : 1 + (ptrdiff_t)(n / 3 % (n % 3 == 1 ? 4 : MOST_TASKS));
}

static void check_pass(uint64_t job, int pass)
{
    for (ptrdiff_t i = 0; i < MOST_TASKS; i++)
        assert(runs[pass][i] == (i < tasks_of(job, pass)));
}

/* Sometimes for longer than a waiting thread stays awake. */
static void dawdle(uint64_t n)
{
    if (n % 97 == 0)
        usleep(n % 2 ? 1 : 2 * PATIENCE_NANOSECONDS / 1000);
    else if (n % 3 == 0)
        sched_yield();
}

static void count_tasks(void *context, range tasks)
{
    const place *at = context;

    assert(at->job == current_job && tasks.begin < tasks.end);
    if (at->pass > 0)
        check_pass(at->job, at->pass - 1);
    dawdle(mix(at->job, (uint64_t)(at->pass * MOST_TASKS + tasks.begin)));
    for (ptrdiff_t i = tasks.begin; i < tasks.end; i++)
        runs[at->pass][i]++;
}

static void random_job(worker *self, const void *order)
{
    uint64_t words[ORDER_WORDS];

    memcpy(words, order, sizeof words);
    for (int i = 1; i < ORDER_WORDS; i++)
        assert(words[i] == words[0]);
    for (place at = {words[0], 0}; at.pass < passes_of(at.job); at.pass++) {
        dawdle(mix(at.job + (uint64_t)self->thread, (uint64_t)at.pass));
        threader_pass(self, count_tasks, &at, tasks_of(at.job, at.pass));
    }
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    for (ptrdiff_t threads = 1; threads <= 9; threads += 1 + threads / 4) {
        supply heap = {0};
        threader team;

        assert(!threader_start(&team, random_job, threads, &heap));
        for (long jobs = atol(argv[1]); jobs > 0; jobs--) {
            uint64_t order[ORDER_WORDS];

            current_job++;
            for (int i = 0; i < ORDER_WORDS; i++)
                order[i] = current_job;
            memset(runs, 0, sizeof runs);
            threader_run(&team, order, sizeof order);
            for (int pass = 0; pass < passes_of(current_job); pass++)
                check_pass(current_job, pass);
        }
        threader_stop(&team, heap);
    }
    return 0;
}
