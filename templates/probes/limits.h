/* Measures what this machine can do at best, on the vector layer that comes before this file. */
#pragma once

#include "runtime/threader.h"

enum { CHAINS = 12, REPEATS = 2000000, MEMORY_BYTES = 512 << 20, TASK_BYTES = 4 << 20, STREAMS = 4 };

static volatile float seed = 1e-3f, sink;

INLINE void consume(vf32 x)
{
    float lanes[LANES];
    vf32_store(lanes, x);
    sink = lanes[0];
}

KERNEL void multiply_floats(void *context, ptrdiff_t index)
{
    const vf32 a = vf32_splat(seed), b = vf32_splat(seed);
    vf32 sums[CHAINS];

    (void)context, (void)index;
    UNROLL for (int i = 0; i < CHAINS; i++)
        sums[i] = vf32_splat(seed);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        UNROLL for (int i = 0; i < CHAINS; i++)
            sums[i] = vf32_fma(sums[i], a, b);
    UNROLL for (int i = 0; i < CHAINS; i++)
        consume(sums[i]);
}

/* The best case of a platform without VNNI: codes so small that sums are seldom widened. */
KERNEL void multiply_bytes(void *context, ptrdiff_t index)
{
#if defined(PAIR_SUMS)
    enum { SUMS = 4 }; /* only their additions wait for one another */
#else
    enum { SUMS = LANES == 16 ? CHAINS : 4 };
#endif
    vi32 codes = vi32_round(vf32_splat(seed));
    dot sums[SUMS];

    (void)index;
    UNROLL for (int i = 0; i < SUMS; i++)
        sums[i] = dot_begin(vi32_round(vf32_splat(seed)), 1);
    for (int repeat = 0; repeat < REPEATS * (CHAINS / SUMS); repeat++)
        UNROLL for (int i = 0; i < SUMS; i++) {
            IN_ORDER(codes);
            sums[i] = dot_add(sums[i], codes, context, 1);
        }
    UNROLL for (int i = 0; i < SUMS; i++)
        consume(vf32_convert(dot_end(codes, sums[i], 1)));
}

/* Several streams read faster than one. Prefetching helps some CPUs, and hinders others. */
INLINE void read_streams(const char *bytes, int fetches)
{
    vf32 sums[STREAMS] = {0};

    for (ptrdiff_t at = 0; at < TASK_BYTES / STREAMS; at += CACHE_LINE)
        UNROLL for (int i = 0; i < STREAMS; i++) {
            const char *line = bytes + i * (TASK_BYTES / STREAMS) + at;

            if (fetches)
                PREFETCH((uintptr_t)line + 2048);
            sums[i] = vf32_add(sums[i], vf32_load(line));
        }
    UNROLL for (int i = 0; i < STREAMS; i++)
        consume(sums[i]);
}

KERNEL void read_memory(void *context, ptrdiff_t index)
{
    read_streams((const char *)context + index * TASK_BYTES, 0);
}

KERNEL void fetch_memory(void *context, ptrdiff_t index)
{
    read_streams((const char *)context + index * TASK_BYTES, 1);
}

typedef void probe_function(void *context, ptrdiff_t index);

typedef struct {
    probe_function *run;
    void *context;
    ptrdiff_t tasks;
} probe;

static void probe_tasks(void *context, range tasks)
{
    const probe *p = context;

    for (ptrdiff_t index = tasks.begin; index < tasks.end; index++)
        p->run(p->context, index);
}

static void probe_job(worker *self, const void *order)
{
    probe p;

    memcpy(&p, order, sizeof p);
    threader_pass(self, probe_tasks, &p, p.tasks);
}

/* In units a nanosecond, where each task does `work` units. */
static double best_rate(threader *team, int trials, probe_function *run, void *context, ptrdiff_t tasks, double work)
{
    const probe p = {run, context, tasks};
    int64_t best = INT64_MAX;

    for (int trial = 0; trial < trials; trial++) {
        const int64_t start = nanoseconds_now();
        threader_run(team, &p, sizeof p);
        best = lesser(best, nanoseconds_now() - start);
    }
    return work * (double)tasks / (double)best;
}

/* What the probes read, for the caller to free. Null if there is no memory. */
void *ingot_limits_memory(void)
{
    void *memory = allocate_aligned(MEMORY_BYTES);

    return memory ? memset(memory, 1, MEMORY_BYTES) : NULL;
}

/* Gives GFLOP/s, int8 GOP/s and GB/s, each the best of some trials. Returns null, or the cause of failure. */
const char *ingot_limits(ptrdiff_t threads, int trials, void *memory, double *rates)
{
    const double instructions = (double)CHAINS * REPEATS;
    const char *cause = memory ? check_cpu() : "out of memory";
    supply heap = {0};
    threader team;

    if (cause)
        return cause;
    cause = threader_start(&team, probe_job, threads, &heap);
    if (!cause) {
        rates[0] = best_rate(&team, trials, multiply_floats, NULL, threads, 2 * LANES * instructions);
        rates[1] = best_rate(&team, trials, multiply_bytes, memory, threads, 8 * LANES * instructions);
        const double read = best_rate(&team, trials, read_memory, memory, MEMORY_BYTES / TASK_BYTES, TASK_BYTES);
        const double fetched = best_rate(&team, trials, fetch_memory, memory, MEMORY_BYTES / TASK_BYTES, TASK_BYTES);
        rates[2] = read > fetched ? read : fetched;
    }
    threader_stop(&team, heap);
    return cause;
}
