/* Writes the weights of layer y to standard output, or NetCreate's message to standard error:
 * decompress PARAMS FLOATS */
#include "expect.h"

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    const size_t floats = (size_t)atol(argv[2]);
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
    API(Decompress_y)(net, weights);
    return fwrite(weights, 4, floats, stdout) != floats;
}
