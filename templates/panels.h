/* A panel holds the packed weights of the output channels of one tile: a row of biases, then
 * `depth` rows of weights in the order that they are used. A row is a whole number of vectors. */
#pragma once

#include "runtime/program.h"

/* The output channels fall into groups, and each group into panels, of which the last may be narrow. */
typedef struct {
    ptrdiff_t offset; /* in the constants */
    ptrdiff_t groups, group_channels, channels, depth;
} panel_layout;

typedef struct {
    float *rows;
    ptrdiff_t group, first_channel, channels, row_floats;
} panel;

HELPER ptrdiff_t panels_in_group(const panel_layout *all) { return ceil_div(all->group_channels, all->channels); }
HELPER ptrdiff_t panel_count(const panel_layout *all) { return all->groups * panels_in_group(all); }

HELPER panel panel_find(const panel_layout *all, const task *t, ptrdiff_t number)
{
    const ptrdiff_t count = panels_in_group(all), full_row = round_up(all->channels, LANES);
    const ptrdiff_t last_row = round_up(all->group_channels - (count - 1) * all->channels, LANES);
    const ptrdiff_t index = number % count;
    panel p;

    p.group = number / count;
    p.first_channel = p.group * all->group_channels + index * all->channels;
    p.channels = lesser(all->channels, all->group_channels - index * all->channels);
    p.row_floats = round_up(p.channels, LANES);
    p.rows = constants_at(t, all->offset + (1 + all->depth) * (p.group * ((count - 1) * full_row + last_row) +
                                                               index * full_row));
    return p;
}
