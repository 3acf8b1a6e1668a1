/* The product with a batch, on tensor cores: each thread decodes weights straight into its binary16 fragments.
 *
 * A warp holds the sums of one panel by BANDS bands. The weights are the A of two mma, whose rows g and g + 8 are
 * outputs 4g + 2m and 4g + 2m + 1 in mma m, and the bands are their B. An mma may take its 16 inputs in any order that
 * A and B agree on, so thread t supplies a quad of its own slice. */
#pragma once

#include "runtime/gpu/wgmma.h"
#include "templates/gpu/mma_inputs.h"
#include "templates/gpu/ring.h"

enum { SUMS_PITCH = LANES + 4 };

/* A group's scaling, in both halves of each word. */
typedef struct {
    uint32_t zero, scale, shift;
} half_scaling;

INLINE half_scaling halve_scaling(format f, scaling by, float norm)
{
    const float zero = 1024 + (f.shifted ? by.zero : (float)f.zero), scale = norm * by.scale, shift = -norm * by.offset;
    const half_scaling halved = {halves_from(zero, zero), halves_from(scale, scale), f.shifted ? halves_from(shift, shift) : 0};
    return halved;
}

/* Weights 2 * pair and 2 * pair + 1 of a quad. A code under the byte 0x64 is the binary16 of 1024 + code. */
INLINE uint32_t weight_pair(uint32_t codes, int pair, half_scaling by)
{
    return halves_fma(halves_sub(pick_bytes(0x64646464, codes, pair ? 0x0706 : 0x0504), by.zero), by.scale, by.shift);
}

template <class Format, int BANDS>
struct mma_tile {
    enum { ROWS = BANDS * BAND, BY_WGMMA = HAS_WGMMA && BANDS % WGMMA_BANDS == 0 };

    float sums[2][BANDS][4], norms[THREAD_OUTPUTS];
    half_scaling scalings[THREAD_OUTPUTS];
    int lane, first_lane;

    MEMBER mma_tile(BOUND b, worker w, int panel) : sums(), lane(w.id % LANES), first_lane(lane & (LANES - 4))
    {
        UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++)
            norms[j] = b.constants[b.sizes.norms + (int64_t)existing_panel(b, panel) * LANES + first_lane + j];
    }

    MEMBER void decode(slice_ref s, int quad, uint32_t (*a)[4])
    {
        const format f = Format::get();

        UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++) {
            const int output = first_lane + j;

            if (f.group > 1 && quad % group_quads(f) == 0)
                scalings[j] = halve_scaling(f, slice_scaling(f, s, output, 4 * quad), norms[j]);
            UNROLL for (int pair = 0; pair < 2; pair++) {
                const int input = 4 * quad + 2 * pair;

                a[j / 2][j % 2 + 2 * pair] =
                    f.group > 1 ? weight_pair(slice_codes(f, s, output, quad), pair, scalings[j])
                                : halves_from(norms[j] * slice_weight(f, s, output, input), norms[j] * slice_weight(f, s, output, input + 1));
            }
        }
    }

    /* Multiplies two quads, from `first` on. A wgmma is still at work when this returns. */
    MEMBER void multiply(slice_ref s, const uint32_t *inputs, int first)
    {
        uint32_t a[2][2][4]; /* by quad and mma */

        inputs += 2 * first * MATRIX_WORDS;
        decode(s, first, a[0]);
        decode(s, first + 1, a[1]);
        if (BY_WGMMA) {
            UNROLL for (int i = 0; i < 16; i++)
                settle(a[i / 8][i / 4 % 2][i % 4]);
            begin_wgmmas();
            UNROLL for (int i = 0; i < 4; i++) {
                UNROLL for (int band = 0; band < BANDS; band += WGMMA_BANDS)
                    wgmma_halves(sums[i % 2] + band, a[i / 2][i % 2], inputs + band * BAND_WORDS + i / 2 * 2 * MATRIX_WORDS, BAND_WORDS);
            }
            end_wgmmas();
            await_wgmmas<1>();
        } else {
            UNROLL for (int band = 0; band < BANDS; band++) {
                if (band == 8)
                    __syncwarp(); /* or the assembler loads so far ahead that it spills */

                const uint4 x = load_matrices(inputs + band * BAND_WORDS, lane);
                UNROLL for (int i = 0; i < 4; i++)
                    mma_halves(sums[i % 2][band], a[i / 2][i % 2], i < 2 ? x.x : x.z, i < 2 ? x.y : x.w);
            }
        }
    }

    MEMBER void finish()
    {
        if (BY_WGMMA) {
            await_wgmmas<0>();
            UNROLL for (int i = 0; i < 8 * BANDS; i++)
                settle(sums[i % 2][i / 8][i / 2 % 4]);
        }
    }

    /* Writes the sums at their true scale, with SUMS_PITCH floats for each row. */
    MEMBER void write(const float *row_norms, float *to)
    {
        UNROLL for (int i = 0; i < 2 * BANDS; i++) {
            const int band = i / 2, row = band * BAND + lane % 4 * 2 + i % 2;
            float x[THREAD_OUTPUTS];

            UNROLL for (int j = 0; j < THREAD_OUTPUTS; j++)
                x[j] = true_sum(sums[j / 2][band][j % 2 * 2 + i % 2], row_norms[row], norms[j]);
            *(float4 *)(to + row * SUMS_PITCH + first_lane) = float4{x[0], x[1], x[2], x[3]};
        }
    }
};

/* Adds up the team's sums of a panel. A thread takes an output in several rows at once, so that their loads overlap. */
template <class Chain, int ROWS>
INLINE void deliver_tile(BOUND b, worker w, const float *sums, int member, int64_t output)
{
    enum { TOGETHER = ROWS <= 32 ? ROWS / 4 : 8 };
    const int first_row = w.z * ROWS, rows = b.rows - first_row < ROWS ? b.rows - first_row : ROWS;

    ROLLED for (int first = member * TOGETHER; first < rows && output < b.sizes.outputs; first += b.tiling.team * TOGETHER) {
        float x[TOGETHER] = {};

        ROLLED for (int other = 0; other < b.tiling.team; other++) {
            UNROLL for (int i = 0; i < TOGETHER; i++)
                x[i] += sums[(other * b.tiling.panels * ROWS + first + i) * SUMS_PITCH];
        }
        deliver<Chain, TOGETHER>(b, w, first_row + first, output, x);
    }
}

/* Shared memory holds the ring, and afterwards each warp's sums. */
template <class Format, class Chain, int BANDS>
INLINE void product_mma(BOUND b, worker w)
{
    typedef mma_tile<Format, BANDS> tile_type;
    enum { ROWS = tile_type::ROWS };
    ring<Format, BANDS * BAND_WORDS, tile_type::BY_WGMMA> stream(b, w, staged_tile(b, w.z, BANDS));
    tile_type tile(b, w, stream.panel);

    stream.start(b, w);
    ROLLED for (int turn = 0; turn < stream.turns; turn++) {
        stream.enter();
        stream.refill(b, w, turn);
        ROLLED for (int pass = 0; pass < passes_of<Format>(b); pass++) {
            UNROLL for (int quad = 0; quad < SLICE_QUADS; quad += 2)
                tile.multiply(stream.step_slice(b, w, turn, pass), stream.step_inputs(w), quad);
        }
        stream.leave(b);
    }
    tile.finish();
    group_barrier();
    tile.write(b.scratch + w.z * ROWS, w.shared + w.id / LANES * ROWS * SUMS_PITCH);
    group_barrier();
    deliver_tile<Chain, ROWS>(b, w, w.shared + (stream.panel - w.x * b.tiling.panels) * ROWS * SUMS_PITCH + tile.lane, stream.member,
                              (int64_t)stream.panel * LANES + tile.lane);
}
