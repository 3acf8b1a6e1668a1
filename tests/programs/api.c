/* The promises of the header, for a network with one input x and one output y. */
#include "expect.h"

#include <fenv.h>
#include <sched.h>
#include <time.h>

enum { USERS = 3 };

static API(Net) * net;
static float *x, expected[API(_y_SIZE)];

static void check_result(API(Engine) * engine)
{
    float *y = malloc(sizeof expected);

    API(EngineInference)(engine, x, y);
    EXPECT(memcmp(y, expected, sizeof expected) == 0);
    free(y);
}

static void *use_own_engines(void *unused)
{
    for (int threads = 1; threads <= 9; threads++) {
        API(Engine) * engine;

        EXPECT(!API(EngineCreate)(&engine, net, threads));
        for (int i = 0; i < 5; i++)
            check_result(engine);
        API(EngineDestroy)(engine);
    }
    return unused;
}

static void *pin_threads(void *engine)
{
    pthread_t ids[2], again;
    cpu_set_t allowed;

    EXPECT(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int i = 0; i < 2; i++) {
        EXPECT(!API(EnginePthreadT)(engine, i, &ids[i]));
        EXPECT(!pthread_equal(ids[i], pthread_self()));
        EXPECT(pthread_setaffinity_np(ids[i], sizeof allowed, &allowed) == 0);
    }
    EXPECT(!pthread_equal(ids[0], ids[1]));
    EXPECT(!API(EnginePthreadT)(engine, 0, &again) && pthread_equal(again, ids[0]));
    return NULL;
}

static void check_idle_threads_sleep(void)
{
    const struct timespec pause = {0, 200000000};
    const clock_t before = clock();

    nanosleep(&pause, NULL);
    EXPECT(clock() - before < CLOCKS_PER_SEC / 20);
}

int main(void)
{
    API(Params) *params = some_floats(sizeof *params);
    API(Engine) *engine = NULL;
    pthread_t others[USERS];

    EXPECT(sizeof *params == API(_PARAMS_BYTES));
    EXPECT(says(API(NetCreate)(&net, params, 0), "threads") && !net);
    EXPECT(!API(NetCreate)(&net, params, 2));
    free(params);
    EXPECT(says(API(EngineCreate)(&engine, net, -1), "threads") && !engine);
    EXPECT(!API(EngineCreate)(&engine, net, 2));
    EXPECT(says(API(EnginePthreadT)(engine, 2, others), "index"));
    EXPECT(says(API(EnginePthreadT)(engine, -1, others), "index"));

    x = some_floats(4 * API(_x_SIZE));
    API(EngineInference)(engine, x, expected);
    fesetround(FE_UPWARD);
    check_result(engine);
    EXPECT(fegetround() == FE_UPWARD);
    fesetround(FE_TONEAREST);

    for (int i = 0; i < USERS; i++)
        EXPECT(!pthread_create(&others[i], NULL, i == 0 ? pin_threads : use_own_engines, engine));
    for (int i = 0; i < 20; i++)
        check_result(engine);
    for (int i = 0; i < USERS; i++)
        pthread_join(others[i], NULL);
    check_result(engine);
    check_idle_threads_sleep();
    check_result(engine);

    API(EngineDestroy)(engine);
    API(NetDestroy)(net);
    free(x);
    return 0;
}
