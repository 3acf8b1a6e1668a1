/* Runs an emitted network on files: driver PARAMS BATCH [r|w FILE FLOATS]...
 *
 * It runs on several numbers of threads and insists on the same bits. Every buffer lies against a
 * page that may not be touched, first at its end and then at its start, and inputs are read-only.
 * Each Engine first sees inputs that are not numbers, which must leave no trace. */
#define _DEFAULT_SOURCE 1
#include "glue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TENSORS = 256 };

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "driver: %s\n", what);
        exit(1);
    }
}

static void succeed(char *error) { require(!error, error ? error : ""); }

/* Filled from `path` and read-only, or else full of NaNs. */
static void *guarded(size_t bytes, int at_end, const char *path)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), span = (bytes + page - 1) / page * page;
    char *pages = (char *)mmap(NULL, span + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
    char *buffer = at_end ? pages + span - bytes : pages;

    require(span == 0 || mprotect(pages, span, PROT_READ | PROT_WRITE) == 0, "no memory");
    memset(pages, 0xff, span);
    if (path) {
        FILE *file = fopen(path, "rb");
        require(file && fread(buffer, 1, bytes, file) == bytes, "cannot read an input");
        fclose(file);
        mprotect(pages, span, PROT_READ);
    }
    return buffer;
}

int main(int argc, char **argv)
{
    const ptrdiff_t batch = atol(argv[2]), threads[] = {1, 2, 7, 37};
    const int count = (argc - 3) / 3;
    float *tensors[MOST_TENSORS], *poisoned[MOST_TENSORS], *first[MOST_TENSORS];

    for (int round = 0; round < 4; round++) {
        API(Params) *params = guarded(API(_PARAMS_BYTES), round != 1, argv[1]);
        API(Net) *net;
        API(Engine) *engine;

        succeed(API(NetCreate)(&net, params, threads[round]));
        succeed(API(EngineCreate)(&engine, net, threads[round]));
        for (int i = 0; i < count; i++) {
            char **words = argv + 3 + 3 * i;
            const size_t bytes = 4 * (size_t)atol(words[2]);

            tensors[i] = guarded(bytes, round != 1, words[0][0] == 'r' ? words[1] : NULL);
            poisoned[i] = guarded(bytes, 1, NULL);
        }
        INFER(engine, batch, poisoned);
        INFER(engine, batch, tensors);
        for (int i = 0; i < count; i++) {
            char **words = argv + 3 + 3 * i;
            const size_t bytes = 4 * (size_t)atol(words[2]);

            if (round == 0)
                first[i] = tensors[i];
            require(memcmp(first[i], tensors[i], bytes) == 0, "the number of threads changes the result");
            if (round == 0 && words[0][0] == 'w') {
                FILE *file = fopen(words[1], "wb");
                require(file && fwrite(tensors[i], 1, bytes, file) == bytes && fclose(file) == 0, "cannot write");
            }
        }
        API(EngineDestroy)(engine);
        API(NetDestroy)(net);
    }
    return 0;
}
