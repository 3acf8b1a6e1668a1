/* Fails each allocation and each thread creation in turn, through the linker's --wrap. */
#include "expect.h"

#include <errno.h>

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), __real_free(void *);
int __real_posix_memalign(void **, size_t, size_t), __real_pthread_join(pthread_t, void **);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static volatile int requests, failing = -1, held;

static int grant(void)
{
    const int granted = requests++ != failing;
    held += granted;
    return granted;
}

void *__wrap_malloc(size_t bytes) { return grant() ? __real_malloc(bytes) : NULL; }
void *__wrap_calloc(size_t count, size_t bytes) { return grant() ? __real_calloc(count, bytes) : NULL; }

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    return grant() ? __real_posix_memalign(memory, alignment, bytes) : ENOMEM;
}

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    return grant() ? __real_pthread_create(id, attributes, start, argument) : EAGAIN;
}

void __wrap_free(void *memory)
{
    held -= memory != NULL;
    __real_free(memory);
}

int __wrap_pthread_join(pthread_t id, void **result)
{
    held--;
    return __real_pthread_join(id, result);
}

/* Returns whether everything succeeded. */
static int attempt(const API(Params) * params, float *x, float *y)
{
    API(Net) *net = NULL;
    API(Engine) *engine = NULL;
    pthread_t id;
    char *error = API(NetCreate)(&net, params, 3);

    if (!error)
        error = API(EngineCreate)(&engine, net, 3);
    if (!error)
        error = API(EnginePthreadT)(engine, 0, &id);
    if (engine) {
        const int before = requests;
        API(EngineInference)(engine, x, y);
        EXPECT(requests == before);
    }
    API(EngineDestroy)(engine);
    API(NetDestroy)(net);
    EXPECT(!error || strstr(error, "memory") || strstr(error, "thread"));
    const int succeeded = !error;
    free(error);
    return succeeded;
}

int main(void)
{
    const API(Params) *params = some_floats(sizeof *params);
    float *x = some_floats(4 * API(_x_SIZE)), *y = some_floats(4 * API(_y_SIZE));
    const int before = held;

    for (int succeeded = 0; !succeeded;) {
        requests = 0;
        failing++;
        succeeded = attempt(params, x, y);
        EXPECT(succeeded == (requests <= failing));
        EXPECT(held == before);
    }
    EXPECT(failing >= 10);
    return 0;
}
