/* Measures what this machine can do at best, on the vector layer named by VECTOR_HEADER. */
#define _DEFAULT_SOURCE 1
#include VECTOR_HEADER

#include "runtime/threader.h"

enum { CHAINS = 12, REPEATS = 2000000, BYTES_PER_THREAD = 256 << 20, STREAMS = 4, TRIALS = 7 };

static volatile float seed = 1e-3f, sink;

INLINE void consume(vf32 x)
{
    float lanes[LANES];
    vf32_store(lanes, x);
    sink = lanes[0];
}

KERNEL void multiply_floats(void *context, ptrdiff_t thread, ptrdiff_t index)
{
    const vf32 a = vf32_splat(seed), b = vf32_splat(seed);
    vf32 sums[CHAINS];

    (void)context, (void)thread, (void)index;
    UNROLL for (int i = 0; i < CHAINS; i++)
        sums[i] = vf32_splat(seed);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        UNROLL for (int i = 0; i < CHAINS; i++)
            sums[i] = vf32_fma(sums[i], a, b);
    UNROLL for (int i = 0; i < CHAINS; i++)
        consume(sums[i]);
}

/* The best case of a platform without VNNI: codes so small that sums are seldom widened. */
KERNEL void multiply_bytes(void *context, ptrdiff_t thread, ptrdiff_t index)
{
    enum { SUMS = LANES == 16 && sizeof(dot) == sizeof(vi32) ? CHAINS : 4 };
    vi32 codes = vi32_round(vf32_splat(seed));
    dot sums[SUMS];

    (void)thread, (void)index;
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

/* Several streams with prefetching read faster than one without. */
KERNEL void read_memory(void *context, ptrdiff_t thread, ptrdiff_t index)
{
    const char *bytes = (const char *)context + index * BYTES_PER_THREAD;
    vf32 sums[STREAMS] = {0};

    (void)thread;
    for (ptrdiff_t at = 0; at < BYTES_PER_THREAD / STREAMS; at += CACHE_LINE)
        UNROLL for (int i = 0; i < STREAMS; i++) {
            const char *line = bytes + i * (BYTES_PER_THREAD / STREAMS) + at;

            PREFETCH((uintptr_t)line + 2048);
            sums[i] = vf32_add(sums[i], vf32_load(line));
        }
    UNROLL for (int i = 0; i < STREAMS; i++)
        consume(sums[i]);
}

/* In units of `work` a nanosecond, for all threads together. */
static double best_rate(threader *team, job_function *job, void *context, double work)
{
    int64_t best = INT64_MAX;

    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t start = nanoseconds_now();
        threader_run(team, job, context, team->threads);
        best = lesser(best, nanoseconds_now() - start);
    }
    return work * (double)team->threads / (double)best;
}

int main(int argc, char **argv)
{
    const ptrdiff_t threads = argc > 1 ? atol(argv[1]) : 1;
    char *memory = allocate_aligned((uint64_t)threads * BYTES_PER_THREAD);
    const double instructions = (double)CHAINS * REPEATS;
    threader team;

    if (check_cpu() || !memory || threader_start(&team, threads))
        return 1;
    memset(memory, 1, (size_t)threads * BYTES_PER_THREAD);
    printf("{\"float_gflops\": %f, ", best_rate(&team, multiply_floats, NULL, 2 * LANES * instructions));
    printf("\"int8_gops\": %f, ", best_rate(&team, multiply_bytes, memory, 8 * LANES * instructions));
    printf("\"read_gbps\": %f}\n", best_rate(&team, read_memory, memory, BYTES_PER_THREAD));
    threader_stop(&team);
    return 0;
}
