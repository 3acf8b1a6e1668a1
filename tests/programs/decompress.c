/* Writes the weights of a layer to standard output, or NetCreate's message to standard error:
 * decompress PARAMS LAYER FLOATS */
#include "expect.h"

#define DECOMPRESS(layer) if (strcmp(argv[2], #layer) == 0) API(Decompress_##layer)(net, weights);

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    const size_t floats = (size_t)atol(argv[3]);
    API(Params) *params = malloc(sizeof *params);
    float *weights = malloc(4 * floats);
    FILE *file = fopen(argv[1], "rb");
    API(Net) * net;

    EXPECT(fread(params, sizeof *params, 1, file) == 1);
    char *error = API(NetCreate)(&net, params, 2);
    if (error) {
        fputs(error, stderr);
        return 2;
    }
    free(params);
    QUANTIZED_LAYERS(DECOMPRESS)
    return fwrite(weights, 4, floats, stdout) != floats;
}
