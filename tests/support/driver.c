/* Runs an emitted network on files: driver PARAMS BATCH [r|w FILE FLOATS]...
 *
 * It runs on several numbers of threads and insists on the same bits. Every buffer lies against a
 * page that may not be touched, first at its end and then at its start, and inputs are read-only.
 * Each Engine first sees inputs that are not numbers, which must leave no trace, and in a batch no
 * trace in other images. All this happens on a stack as small as musl's. */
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

/* An input whose first image is not a number, or room for an output. */
static void *with_first_image_poisoned(const float *good, size_t bytes, ptrdiff_t batch, int is_input)
{
    char *buffer = guarded(bytes, 1, NULL);
    const size_t image = batch ? bytes / (size_t)batch : 0;

    if (is_input)
        memcpy(buffer + image, (const char *)good + image, bytes - image);
    return buffer;
}

static int argc;

static void *drive(void *arguments)
{
    char **argv = arguments;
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
            poisoned[i] = with_first_image_poisoned(tensors[i], bytes, batch, words[0][0] == 'r');
        }
        INFER(engine, batch, poisoned);
        INFER(engine, batch, tensors);
        for (int i = 0; i < count; i++) {
            char **words = argv + 3 + 3 * i;
            const size_t bytes = 4 * (size_t)atol(words[2]), image = batch ? bytes / (size_t)batch : 0;

            if (round == 0)
                first[i] = tensors[i];
            require(memcmp(first[i], tensors[i], bytes) == 0, "the number of threads changes the result");
            require(memcmp((char *)poisoned[i] + image, (char *)tensors[i] + image, bytes - image) == 0, "one image reaches another");
            if (round == 0 && words[0][0] == 'w') {
                FILE *file = fopen(words[1], "wb");
                require(file && fwrite(tensors[i], 1, bytes, file) == bytes && fclose(file) == 0, "cannot write");
            }
        }
        API(EngineDestroy)(engine);
        API(NetDestroy)(net);
    }
    return NULL;
}

int main(int count, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;

    argc = count;
    require(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 128 << 10) &&
                !pthread_create(&thread, &small, drive, argv) && !pthread_join(thread, NULL), "cannot start a thread");
    return 0;
}
