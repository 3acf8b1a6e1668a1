/* Winograd pads the outputs of each group to whole vectors, so that no panel spans two groups. */
#pragma once

#include "runtime/base.h"

typedef struct {
    ptrdiff_t outputs, pitch; /* of a group: its own, and with the padding */
} output_groups;

/* The layer's outputs from a padded channel to the end of its group. */
HELPER range outputs_from(output_groups g, ptrdiff_t channel)
{
    const ptrdiff_t group = channel < g.pitch ? 0 : channel / g.pitch;
    const range outputs = {channel - group * (g.pitch - g.outputs), (group + 1) * g.outputs};

    return outputs;
}
