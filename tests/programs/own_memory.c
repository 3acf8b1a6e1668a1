/* Runs in the caller's memory, at several alignments, and writes y: own_memory THREADS.
 * The parameters are linked in, and the linker's --wrap makes any allocation fail the test. */
#include "expect.h"

enum { GUARD = 256, MOST = 3 };

void *__wrap_malloc(size_t bytes) { return EXPECT(!bytes), NULL; }
void *__wrap_calloc(size_t count, size_t bytes) { return EXPECT(!count || !bytes), NULL; }
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) { return EXPECT(!memory), alignment == bytes; }
void __wrap_free(void *memory) { EXPECT(!memory); }

static char for_net[API(_NET_BYTES) + GUARD], for_engine[API(_ENGINE_BYTES)(MOST) + GUARD];
static float x[API(_x_SIZE)], y[API(_y_SIZE)], first_y[API(_y_SIZE)];

static int untouched(const char *from, const char *to)
{
    while (from < to && *from == (char)0xff)
        from++;
    return from == to;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    const ptrdiff_t threads = atoi(argv[1]);
    const size_t net_bytes = API(_NET_BYTES), engine_bytes = API(_ENGINE_BYTES)(threads);

    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = 1;
    for (size_t shift = 0; shift < 128; shift += 21) {
        char *net_at = for_net + shift, *engine_at = for_engine + shift;
        API(Net) *net = NULL;
        API(Engine) *engine = NULL;

        memset(for_net, 0xff, sizeof for_net);
        memset(for_engine, 0xff, sizeof for_engine);
        EXPECT(strstr(API(NetCreateIn)(&net, API(LinkedParams)(), net_at, net_bytes - 1), "NET_BYTES") && !net);
        EXPECT(API(NetCreateIn)(&net, API(LinkedParams)(), NULL, net_bytes) && !net);
        EXPECT(!API(NetCreateIn)(&net, API(LinkedParams)(), net_at, net_bytes));
        EXPECT(strstr(API(EngineCreateIn)(&engine, net, threads, engine_at, engine_bytes - 1), "ENGINE_BYTES"));
        EXPECT(strstr(API(EngineCreateIn)(&engine, net, 0, engine_at, engine_bytes), "number of threads"));
#if defined(INGOT_NO_THREADS)
        EXPECT(strstr(API(EngineCreateIn)(&engine, net, 2, for_engine, sizeof for_engine), "INGOT_NO_THREADS"));
        memset(for_engine, 0xff, sizeof for_engine);
#endif
        EXPECT(!engine && !API(EngineCreateIn)(&engine, net, threads, engine_at, engine_bytes));
        API(EngineInference)(engine, x, shift ? y : first_y);
        EXPECT(!shift || memcmp(y, first_y, sizeof y) == 0);
        API(EngineDestroy)(engine);
        API(NetDestroy)(net);
        EXPECT(untouched(for_net, net_at) && untouched(net_at + net_bytes, for_net + sizeof for_net));
        EXPECT(untouched(for_engine, engine_at) && untouched(engine_at + engine_bytes, for_engine + sizeof for_engine));
    }
    return fwrite(y, sizeof y, 1, stdout) != 1;
}
