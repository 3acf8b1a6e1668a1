/* The weighted inputs of each output along one axis of a resampling. */
#pragma once

#include "runtime/base.h"

typedef struct {
    ptrdiff_t offset; /* in floats */
    float weight;
} tap;

/* Output i has the taps from starts[i] up to starts[i + 1]. */
typedef struct {
    ptrdiff_t outputs;
    const int32_t *starts;
    const tap *taps;
} tap_table;
