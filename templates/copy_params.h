/* Packing: copies a field of floats from the parameters to the constants. */
#pragma once

#include "runtime/program.h"

typedef struct {
    ptrdiff_t from, to, floats;
} copy_params_layer;

HELPER void copy_params_task(const void *layer, const task *t)
{
    const copy_params_layer *l = (const copy_params_layer *)layer;
    memcpy(constants_at(t, l->to), params_at(t, l->from), sizeof(float) * (size_t)l->floats);
}
