/* The smallest complete user of a compiled network: graphs/Edges.graph. */
#include "Edges.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const directions[] = {"vertical", "horizontal", "rising", "falling"};

/* A real program reads these from a parameter file. */
static const EdgesParams params = {
    .slopeWeights = {-1, 0,  1,  -2, 0, 2, -1, 0,  1,  /* vertical */
                     -1, -2, -1, 0,  0, 0, 1,  2,  1,  /* horizontal */
                     -2, -1, 0,  -1, 0, 1, 0,  1,  2,  /* rising */
                     0,  1,  2,  -1, 0, 1, -2, -1, 0}, /* falling */
};

static void check(char *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error);
        free(error);
        exit(1);
    }
}

int main(void)
{
    EdgesNet *net;
    EdgesEngine *engine;
    float image[Edges_image_SIZE], direction[Edges_direction_SIZE];

    check(EdgesNetCreate(&net, &params, 1));
    check(EdgesEngineCreate(&engine, net, 2));

    for (int i = 0; i < Edges_image_SIZE; i++)
        image[i] = i / Edges_image_WIDTH % 4 < 2 ? 0.0f : 4.0f;
    EdgesEngineInference(engine, direction, image);

    printf("An image of horizontal stripes:\n");
    for (int i = 0; i < Edges_direction_SIZE; i++)
        printf("%12s %.3f\n", directions[i], direction[i]);

    EdgesEngineDestroy(engine);
    EdgesNetDestroy(net);
    return direction[1] > 0.5f ? 0 : 1;
}
