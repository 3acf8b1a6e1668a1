/* Names what a photograph shows: classify PARAMS LABELS IMAGE [TENSOR]
 * TENSOR receives the floats that the network was given. */
#include "Classifier.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

enum { SIDE = Classifier_image_WIDTH, CLASSES = Classifier_prob_SIZE, SHOWN = 5, THREADS = 2 };

static void stop(const char *subject, const char *cause)
{
    fprintf(stderr, "%s: %s\n", subject, cause);
    exit(1);
}

/* Where a centred crop begins. Halves round to even, as in the network's training code. */
static int crop_start(int size) { return (int)lrint((size - SIDE) / 2.0); }

/* Scales the shorter side to 235 pixels, takes the centre, and normalizes it as the network expects. */
static void read_photograph(const char *path, float *image)
{
    static const float mean[] = {0.485f, 0.456f, 0.406f}, deviation[] = {0.229f, 0.224f, 0.225f};
    int width, height, channels;
    unsigned char *rgb = stbi_load(path, &width, &height, &channels, 3);

    if (!rgb)
        stop(path, stbi_failure_reason());
    const long long shorter = width < height ? width : height;
    const int columns = (int)(235LL * width / shorter), rows = (int)(235LL * height / shorter);
    unsigned char *small = malloc((size_t)3 * rows * columns);
    if (!small || !stbir_resize_uint8_generic(rgb, width, height, 0, small, columns, rows, 0, 3,
                                              STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                              STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, NULL))
        stop(path, "out of memory");

    const unsigned char *corner = small + (size_t)3 * (crop_start(rows) * columns + crop_start(columns));
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                *image++ = (corner[3 * (y * columns + x) + c] / 255.0f - mean[c]) / deviation[c];
    free(small);
    stbi_image_free(rgb);
}

static void print_best(float *prob, const char *path)
{
    static char labels[CLASSES][256];
    FILE *file = fopen(path, "r");

    for (int i = 0; i < CLASSES; i++)
        if (!file || !fgets(labels[i], sizeof labels[i], file))
            stop(path, "expected a label on each line");
    fclose(file);
    for (int rank = 0; rank < SHOWN; rank++) {
        int best = 0;
        for (int i = 1; i < CLASSES; i++)
            best = prob[i] > prob[best] ? i : best;
        printf("%.4f %3d %s", prob[best], best, labels[best]);
        prob[best] = -1;
    }
}

int main(int argc, char **argv)
{
    static float image[Classifier_image_SIZE], prob[CLASSES];
    ClassifierNet *net;
    ClassifierEngine *engine;

    if (argc != 4 && argc != 5)
        stop("usage", "classify PARAMS LABELS IMAGE [TENSOR]");
    char *error = ClassifierNetLoad(&net, argv[1], THREADS);
    if (!error)
        error = ClassifierEngineCreate(&engine, net, THREADS);
    if (error)
        stop("classify", error);

    read_photograph(argv[3], image);
    ClassifierEngineInference(engine, image, prob);
    print_best(prob, argv[2]);
    if (argc == 5) {
        FILE *file = fopen(argv[4], "wb");
        if (!file || fwrite(image, sizeof image, 1, file) != 1 || fclose(file) != 0)
            stop(argv[4], "cannot write");
    }

    ClassifierEngineDestroy(engine);
    ClassifierNetDestroy(net);
    return 0;
}
