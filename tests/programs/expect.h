/* Shared by the C programs that test an emitted API. */
#pragma once

#define _GNU_SOURCE 1
#include "glue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                                    \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

/* Whether a call failed with a message that has these words. */
static inline int says(char *error, const char *words)
{
    const int found = error && strstr(error, words);
    free(error);
    return found;
}

/* Values from 0.5 to 1.5, which suit any float parameter. */
static inline void *some_floats(size_t bytes)
{
    float *values = malloc(bytes);
    for (size_t i = 0; i < bytes / 4; i++)
        values[i] = 0.5f + (float)(i * 37 % 101) / 101;
    return values;
}
