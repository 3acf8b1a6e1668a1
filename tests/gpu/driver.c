/* Runs a network for a GPU on the files of a folder: driver FOLDER [BATCH]...
 *
 * It reads `params` and the start of each Input's file. It writes each quantized layer's weights to
 * NAME.weights, and each Output to NAME.BATCH. A message from the API goes to standard error. */
#define _DEFAULT_SOURCE 1
#include "glue.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "driver: %s\n", #condition), exit(1)))

static int succeeded(char *error)
{
    const int success = !error;

    fputs(success ? "" : error, stderr);
    free(error);
    return success;
}

static void *load(const char *name, size_t bytes)
{
    FILE *file = fopen(name, "rb");
    void *data = malloc(bytes);

    EXPECT(file && fread(data, 1, bytes, file) == bytes && fclose(file) == 0);
    return data;
}

static void save(const char *name, const char *suffix, const float *floats, size_t count)
{
    char path[200];

    snprintf(path, sizeof path, "%s.%s", name, suffix);
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(floats, sizeof *floats, count, file) == count && fclose(file) == 0);
}

static int infer(CaseEngine *engine, const char *batch_text)
{
    const size_t batch = (size_t)atol(batch_text);
    double seconds[Case_STEPS] = {0};
    float *t[TENSORS];

    for (int i = 0; i < TENSORS; i++)
        t[i] = tensors[i].written ? calloc(batch * tensors[i].floats, 4) : load(tensors[i].name, 4 * batch * tensors[i].floats);
    CaseEngineProfile(engine, batch == 2 ? seconds : NULL);
    INFER(engine, (ptrdiff_t)batch, t);

    const int success = succeeded(CaseEngineError(engine));
    EXPECT(!CaseEngineError(engine));
    EXPECT(!success || (seconds[Case_STEPS - 1] > 0) == (batch == 2));
    for (int i = 0; i < TENSORS; i++) {
        if (tensors[i].written) {
            EXPECT(success || isnan(t[i][batch * tensors[i].floats - 1]));
            save(tensors[i].name, batch_text, t[i], batch * tensors[i].floats);
        }
        free(t[i]);
    }
    return success;
}

int main(int argc, char **argv)
{
    EXPECT(chdir(argv[1]) == 0);
    CaseParams *params = load("params", Case_PARAMS_BYTES);
    CaseNet *net = NULL;
    CaseEngine *engine = NULL;
    int success = succeeded(CaseNetCreate(&net, params, 3));

    free(params);
    success = success && succeeded(CaseEngineCreate(&engine, net, 1));
    for (int i = 2; i < argc && success; i++)
        success = infer(engine, argv[i]);
    for (int i = 0; layers[i].name && success; i++) {
        float *weights = malloc(4 * layers[i].floats);

        layers[i].decompress(net, weights);
        save(layers[i].name, "weights", weights, layers[i].floats);
        free(weights);
    }
    CaseEngineDestroy(engine);
    CaseNetDestroy(net);
    return success ? 0 : 2;
}
