/* A quantized MLP as firmware would run it: the weights are in the program, and there is no file,
 * no heap and no thread. It compares a batch with float arithmetic on the decompressed weights. */
#include "Mlp.h"

#include <math.h>
#include <stdio.h>

enum { TOKENS = 5, WIDTH = Mlp_x_SIZE, HIDDEN = 768 };

static char net_memory[Mlp_NET_BYTES], engine_memory[Mlp_ENGINE_BYTES(1)];
static float x[TOKENS][WIDTH], y[TOKENS][WIDTH];
static float gate[HIDDEN][WIDTH], up[HIDDEN][WIDTH], down[WIDTH][HIDDEN];

static float dot(const float *a, const float *b, int count)
{
    float sum = 0;

    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* What rounding the activations to 8 bits costs. */
static double relative_error(const MlpNet *net, const MlpParams *params)
{
    double error = 0, size = 0;

    MlpDecompress_gate(net, gate[0]);
    MlpDecompress_up(net, up[0]);
    MlpDecompress_y(net, down[0]);
    for (int token = 0; token < TOKENS; token++) {
        float hidden[HIDDEN];

        for (int i = 0; i < HIDDEN; i++) {
            const float g = dot(gate[i], x[token], WIDTH) + params->gateBiases[i];
            hidden[i] = g / (1 + expf(-g)) * (dot(up[i], x[token], WIDTH) + params->upBiases[i]);
        }
        for (int i = 0; i < WIDTH; i++) {
            const double exact = dot(down[i], hidden, HIDDEN) + params->yBiases[i];
            error += pow(y[token][i] - exact, 2);
            size += pow(exact, 2);
        }
    }
    return sqrt(error / size);
}

int main(void)
{
    MlpNet *net;
    MlpEngine *engine;
    const char *error = MlpNetCreateIn(&net, MlpLinkedParams(), net_memory, sizeof net_memory);

    if (!error)
        error = MlpEngineCreateIn(&engine, net, 1, engine_memory, sizeof engine_memory);
    if (error) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }
    for (int token = 0; token < TOKENS; token++)
        for (int i = 0; i < WIDTH; i++)
            x[token][i] = sinf((float)(i * i + token));

    MlpEngineInferenceBatch(engine, TOKENS, x[0], y[0]);

    const double off = relative_error(net, MlpLinkedParams());
    printf("%d tokens on %s, with %zu bytes of Net for %zu bytes of float weights\n", TOKENS,
           MlpNetPlatform(net), sizeof net_memory, sizeof gate + sizeof up + sizeof down);
    printf("relative error %.4f\n", off);
    MlpEngineDestroy(engine);
    MlpNetDestroy(net);
    return off < 0.02 ? 0 : 1;
}
