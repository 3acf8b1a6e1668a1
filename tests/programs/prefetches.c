/* Checks that a network's prefetches stay on mapped pages. The caller's tensors have room to spare.
 * The network is built to call ask() in their place. */
#include "expect.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_IMAGES = 24 };

static long requests, absent;

void ask(const void *address)
{
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char mapped = 0;

    requests++;
    absent += mincore((void *)((uintptr_t)address / page * page), 1, &mapped) != 0 || !(mapped & 1);
}

int main(void)
{
    float *t[] = {some_floats(sizeof(float) * 2 * MOST_IMAGES * API(_x_SIZE)), some_floats(sizeof(float) * 2 * MOST_IMAGES * API(_y_SIZE))};
    API(Net) *net;
    API(Engine) *engine;

    EXPECT(!API(NetCreate)(&net, some_floats(sizeof(API(Params))), 1) && !API(EngineCreate)(&engine, net, 1));
    for (ptrdiff_t batch = 1; batch <= MOST_IMAGES; batch *= 4) {
        INFER(engine, batch, t); /* which maps all that it writes */
        requests = absent = 0;
        INFER(engine, batch, t);
        EXPECT(requests > 0 && absent == 0);
    }
    return 0;
}
