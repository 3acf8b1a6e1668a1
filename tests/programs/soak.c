/* Engines come and go on one Net while others run: soak INFERENCES. The bits stay the same, and the
 * memory flat. */
#include "expect.h"

#include <sys/resource.h>

enum { USERS = 4, ENGINE_LIFE = 50 };

static API(Net) *net;
static float *x, expected[API(_y_SIZE)];

static void *use_engines(void *count)
{
    float y[API(_y_SIZE)];

    for (long life = 0; life < *(long *)count; life++) {
        API(Engine) *engine;

        EXPECT(!API(EngineCreate)(&engine, net, 1 + life % 3));
        for (int i = 0; i < ENGINE_LIFE; i++) {
            API(EngineInference)(engine, x, y);
            EXPECT(memcmp(y, expected, sizeof y) == 0);
        }
        API(EngineDestroy)(engine);
    }
    return NULL;
}

/* Returns the most KiB that the process has had. */
static long soak(long inferences)
{
    long lives = inferences / USERS / ENGINE_LIFE;
    pthread_t users[USERS];
    struct rusage usage;

    for (int i = 0; i < USERS; i++)
        EXPECT(!pthread_create(&users[i], NULL, use_engines, &lives));
    for (int i = 0; i < USERS; i++)
        pthread_join(users[i], NULL);
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    API(Engine) *engine;

    EXPECT(argc == 2);
    x = some_floats(4 * API(_x_SIZE));
    EXPECT(!API(NetCreate)(&net, some_floats(API(_PARAMS_BYTES)), 1) && !API(EngineCreate)(&engine, net, 1));
    API(EngineInference)(engine, x, expected);

    const long settled = soak(atol(argv[1]) / 5);
    EXPECT(soak(atol(argv[1])) < settled + 2048);
    return 0;
}
