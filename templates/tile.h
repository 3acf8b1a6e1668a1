/* A tile is a few consecutive pixels by a few vectors of channels, held in registers.
 *
 * Most kernels compute through tile functions, which the generator composes: one call fills the
 * tile, one more applies each fused layer, and the last stores it. `rows` and `channels` are
 * constants there, so the loops below vanish. */
#pragma once

#include "runtime/program.h"
#include "templates/math.h"

enum { MOST_TILE_ROWS = 14, MOST_TILE_VECTORS = 32 };

typedef vf32 tile[MOST_TILE_VECTORS];

/* Where a tile lies in its tensor, what the fused layers read, and where the tile goes. */
typedef struct {
    float *const *spaces;
    const view *operands;
    ptrdiff_t pixel, channel;
    float *out;
    ptrdiff_t out_stride;
} site;

/* `work` is the kernel's own description of what fills the tile. */
typedef void tile_function(const site *at, const void *work);

/* The functions that cover a tensor, by number of rows: those of `channels` channels, and the
 * narrower ones for what is left over. */
typedef struct {
    ptrdiff_t rows, channels;
    tile_function *full[MOST_TILE_ROWS + 1], *narrow[MOST_TILE_ROWS + 1];
} tile_set;

HELPER tile_function *const *tiles_for(const tile_set *set, ptrdiff_t channels_left)
{
    return channels_left >= set->channels ? set->full : set->narrow;
}

/* A site whose tiles go to `result`. */
HELPER site site_in(const task *t, const view *operands, const view *result)
{
    const site at = {t->spaces, operands, 0, 0, NULL, result->stride};
    return at;
}

HELPER void site_move(site *at, const view *result, ptrdiff_t pixel, ptrdiff_t channel)
{
    at->pixel = pixel;
    at->channel = channel;
    at->out = view_at(result, at->spaces, pixel, channel);
}

/* These four speak of `t`, `rows` and `channels`, and of row r and vector v. */
#define VECTORS ((channels + LANES - 1) / LANES)
#define CELL t[r * VECTORS + v]
#define CELL_LANES (channels - v * LANES)
#define EACH_CELL UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < VECTORS; v++)

INLINE void tile_splat(tile t, int rows, int channels, float value)
{
    EACH_CELL CELL = vf32_splat(value);
}

INLINE void tile_read(tile t, int rows, int channels, const float *from, ptrdiff_t stride)
{
    EACH_CELL CELL = vf32_load_first(from + r * stride + v * LANES, CELL_LANES);
}

INLINE void tile_write(tile t, int rows, int channels, float *to, ptrdiff_t stride)
{
    EACH_CELL vf32_store_first(to + r * stride + v * LANES, CELL, CELL_LANES);
}

INLINE void tile_store(tile t, int rows, int channels, const site *at)
{
    tile_write(t, rows, channels, at->out, at->out_stride);
}

/* An operand with a value for each channel. Its rows are images. If `plane` is not 0, the tile lies in a
 * planar image, whose channels have that many pixels. */
INLINE vf32 channel_value(const site *at, int operand, ptrdiff_t image, ptrdiff_t plane, int v, int channels)
{
    const float *values = view_at(&at->operands[operand], at->spaces, image, 0);

    return plane ? vf32_splat(values[at->channel / plane]) : vf32_load_first(values + at->channel + v * LANES, CELL_LANES);
}

/* An operand has the tile's own shape, or if `image_rows` is not 0, one row for each image of that many. */
INLINE vf32 operand_value(const site *at, int operand, ptrdiff_t image_rows, ptrdiff_t plane, int r, int v, int channels)
{
    if (image_rows)
        return channel_value(at, operand, at->pixel / image_rows, plane, v, channels);
    const view *own = &at->operands[operand];
    return vf32_load_first(view_at(own, at->spaces, at->pixel, at->channel) + r * own->stride + v * LANES, CELL_LANES);
}

#define WITH_OPERAND int rows, int channels, const site *at, int operand, ptrdiff_t image_rows, ptrdiff_t plane
#define OPERAND operand_value(at, operand, image_rows, plane, r, v, channels)

INLINE void tile_add(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_add(CELL, OPERAND); }
INLINE void tile_mul(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_mul(CELL, OPERAND); }
INLINE void tile_sub(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_sub(CELL, OPERAND); }
INLINE void tile_sub_reversed(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_sub_reversed(CELL, OPERAND); }
INLINE void tile_div(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_div(CELL, OPERAND); }
INLINE void tile_div_reversed(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_div_reversed(CELL, OPERAND); }
INLINE void tile_min(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_min(CELL, OPERAND); }
INLINE void tile_max(tile t, WITH_OPERAND) { EACH_CELL CELL = vf32_max(CELL, OPERAND); }

#define WITH_CONSTANTS int rows, int channels, const site *at, int operand, ptrdiff_t plane
#define CONSTANT(i) channel_value(at, operand + (i), 0, plane, v, channels)

INLINE void tile_prelu(tile t, WITH_CONSTANTS) { EACH_CELL CELL = vf32_prelu(CELL, CONSTANT(0)); }
INLINE void tile_bias(tile t, WITH_CONSTANTS) { EACH_CELL CELL = vf32_add(CELL, CONSTANT(0)); }

/* The operand has a scale for each channel, and the next one a shift. */
INLINE void tile_affine(tile t, WITH_CONSTANTS) { EACH_CELL CELL = vf32_fma(CELL, CONSTANT(0), CONSTANT(1)); }

INLINE void tile_relu(tile t, int rows, int channels) { EACH_CELL CELL = vf32_relu(CELL); }
INLINE void tile_silu(tile t, int rows, int channels) { EACH_CELL CELL = vf32_silu(CELL); }
INLINE void tile_gelu(tile t, int rows, int channels) { EACH_CELL CELL = vf32_gelu(CELL); }
INLINE void tile_gelu_tanh(tile t, int rows, int channels) { EACH_CELL CELL = vf32_gelu_tanh(CELL); }
INLINE void tile_sigmoid(tile t, int rows, int channels) { EACH_CELL CELL = vf32_sigmoid(CELL); }
INLINE void tile_tanh(tile t, int rows, int channels) { EACH_CELL CELL = vf32_tanh(CELL); }
INLINE void tile_hard_swish(tile t, int rows, int channels) { EACH_CELL CELL = vf32_hard_swish(CELL); }
INLINE void tile_exp(tile t, int rows, int channels) { EACH_CELL CELL = vf32_exp(CELL); }
INLINE void tile_sqrt(tile t, int rows, int channels) { EACH_CELL CELL = vf32_sqrt(CELL); }
INLINE void tile_erf(tile t, int rows, int channels) { EACH_CELL CELL = vf32_erf(CELL); }

INLINE void tile_leaky_relu(tile t, int rows, int channels, float slope)
{
    EACH_CELL CELL = vf32_leaky_relu(CELL, slope);
}

INLINE void tile_clip(tile t, int rows, int channels, float least, float most)
{
    EACH_CELL CELL = vf32_clip(CELL, least, most);
}

INLINE void tile_hard_sigmoid(tile t, int rows, int channels, float slope, float offset)
{
    EACH_CELL CELL = vf32_hard_sigmoid(CELL, slope, offset);
}

INLINE void tile_linear(tile t, int rows, int channels, float slope, float offset)
{
    EACH_CELL CELL = vf32_linear(CELL, slope, offset);
}
