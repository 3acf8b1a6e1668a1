/* A tile is a few consecutive pixels by a few vectors of channels, held in registers.
 *
 * Every kernel computes through tile functions, which the generator composes: one call fills the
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

INLINE const float *operand_at(const site *at, int operand)
{
    return view_at(&at->operands[operand], at->spaces, at->pixel, at->channel);
}

INLINE vf32 operand_cell(const site *at, int operand, int r, int v, int channels)
{
    return vf32_load_first(operand_at(at, operand) + r * at->operands[operand].stride + v * LANES, CELL_LANES);
}

/* An operand has the tile's own pixels, or if `pixels` is not 0, one row for each image of that many. */
INLINE vf32 operand_value(const site *at, int operand, ptrdiff_t pixels, int r, int v, int channels)
{
    if (pixels == 0)
        return operand_cell(at, operand, r, v, channels);
    return vf32_load_first(view_at(&at->operands[operand], at->spaces, at->pixel / pixels, at->channel) + v * LANES, CELL_LANES);
}

/* Defines tile_NAME, which applies vf32_NAME to each vector and the operand's. */
#define BINARY(name)                                                                                         \
    INLINE void tile_##name(tile t, int rows, int channels, const site *at, int operand, ptrdiff_t pixels)   \
    {                                                                                                        \
        EACH_CELL CELL = vf32_##name(CELL, operand_value(at, operand, pixels, r, v, channels));              \
    }

BINARY(add)
BINARY(mul)
BINARY(sub)
BINARY(sub_reversed)
BINARY(div)
BINARY(div_reversed)
BINARY(min)
BINARY(max)

INLINE void tile_prelu(tile t, int rows, int channels, const site *at, int operand)
{
    EACH_CELL CELL = vf32_prelu(CELL, operand_cell(at, operand, 0, v, channels));
}

INLINE void tile_bias(tile t, int rows, int channels, const site *at, int operand)
{
    EACH_CELL CELL = vf32_add(CELL, operand_cell(at, operand, 0, v, channels));
}

/* The operand has a scale for each channel, and the next one a shift. */
INLINE void tile_affine(tile t, int rows, int channels, const site *at, int operand)
{
    EACH_CELL CELL = vf32_fma(CELL, operand_cell(at, operand, 0, v, channels),
                              operand_cell(at, operand + 1, 0, v, channels));
}

/* These define tile_NAME, which applies vf32_NAME with that many more arguments. */
#define UNARY_0(name)                                                                                        \
    INLINE void tile_##name(tile t, int rows, int channels) { EACH_CELL CELL = vf32_##name(CELL); }
#define UNARY_1(name)                                                                                        \
    INLINE void tile_##name(tile t, int rows, int channels, float a) { EACH_CELL CELL = vf32_##name(CELL, a); }
#define UNARY_2(name)                                                                                        \
    INLINE void tile_##name(tile t, int rows, int channels, float a, float b)                                \
    {                                                                                                        \
        EACH_CELL CELL = vf32_##name(CELL, a, b);                                                            \
    }

UNARY_0(relu)
UNARY_0(silu)
UNARY_0(gelu)
UNARY_0(gelu_tanh)
UNARY_0(sigmoid)
UNARY_0(tanh)
UNARY_0(hard_swish)
UNARY_0(exp)
UNARY_0(sqrt)
UNARY_0(erf)
UNARY_1(leaky_relu)
UNARY_2(clip)
UNARY_2(hard_sigmoid)
UNARY_2(linear)
