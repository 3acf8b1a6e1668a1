/* Streams a product's weights and staged inputs through shared memory, some turns ahead of their use.
 *
 * A group has `team` warps for each of its panels. In a turn they take neighbouring steps, one each. A slot of the
 * ring holds a turn: the inputs of each step, and then the lines of weights that each warp needs. */
#pragma once

#include "runtime/gpu/wgmma.h"
#include "templates/gpu/product.h"

/* The four threads that share outputs read lines that lie a slice apart, and without
 * the padding all would meet in the same banks. */
enum { COPY_WORDS = 4, LINE_COPIES = LANES / COPY_WORDS, LINE_PADDING = COPY_WORDS, LINE_PITCH = LANES + LINE_PADDING };

/* A step is some whole blocks, or the head of a long one and a part of its codes. */
INLINE int block_steps(format f) { return f.block > STEP ? f.block / STEP : 1; }
INLINE int step_code_lines(format f) { return (f.words - f.head) * STEP / f.block; }
INLINE int step_lines(format f) { return f.block > STEP ? f.head + step_code_lines(f) : f.words * STEP / f.block; }
INLINE int skipped_lines(format f, unsigned step) { return step % block_steps(f) * step_code_lines(f); }

/* Each step has INPUT_WORDS of staged inputs. Its reader may still be at work LAG turns later. */
template <class Format, int INPUT_WORDS, int LAG>
struct ring {
    int member, panel; /* this warp's place in its team, and in the layer */
    int first_step, turns, ahead;
    int slot_words, reading, writing; /* the last two are where those slots begin */
    int step_input_room, step_weight_room; /* in a slot, of what this warp reads */

    /* This thread's share of the copies begins here, in a step and in a slot. */
    const uint32_t *inputs, *weights;
    int input_index, line_index, weight_room;

    MEMBER ring(BOUND b, worker w, const uint32_t *staged)
    {
        const format f = Format::get();
        const unsigned warp = (unsigned)w.id / LANES, lane = (unsigned)w.id % LANES, panels = b.tiling.panels, team = b.tiling.team;
        const int weight_words = step_lines(f) * LINE_PITCH;

        member = warp / panels;
        panel = w.x * panels + warp % panels;
        turns = (b.weights.steps - 1) / (b.tiling.splits * team) + 1;
        first_step = w.y * turns * team + member;
        ahead = b.tiling.slots - 1 - LAG;
        slot_words = team * (INPUT_WORDS + panels * weight_words);
        reading = writing = 0;
        step_input_room = member * INPUT_WORDS;
        step_weight_room = team * INPUT_WORDS + warp * weight_words;
        input_index = (w.id - member * panels * LANES) * COPY_WORDS;
        line_index = lane / LINE_COPIES;
        weight_room = step_weight_room + line_index * LINE_PITCH + lane % LINE_COPIES * COPY_WORDS;
        inputs = staged;
        weights = panel_words(f, b, panel) + lane * COPY_WORDS;
        if (INPUT_WORDS <= 64 * STEP / 2) { /* or each turn would work these out again; taller tiles lack the registers */
            KEEP("+l"(inputs), "+l"(weights), "+r"(weight_room), "+r"(input_index), "+r"(first_step), "+r"(slot_words));
        }
    }

    MEMBER unsigned step_of(BOUND b, int turn) const { return first_step + turn * b.tiling.team; }
    MEMBER int after(BOUND b, int slot) const { return slot + slot_words < b.tiling.slots * slot_words ? slot + slot_words : 0; }

    /* What lies past the end of the panel arrives as zeros, as do the inputs of such a step. */
    MEMBER void request_weights(BOUND b, worker w, int turn, int slot) const
    {
        enum { AT_ONCE = LANES / LINE_COPIES };
        const format f = Format::get();
        const unsigned step = step_of(b, turn), first = f.block > STEP ? step / block_steps(f) * f.words : step * step_lines(f);
        const int left = panel_lines(f, b) - first - line_index;
        const uint32_t *head = weights + (uint64_t)first * LANES, *codes = head + skipped_lines(f, step) * LANES;

        UNROLL for (int i = 0; i < step_lines(f); i += AT_ONCE)
            if (i + AT_ONCE <= step_lines(f) || i + line_index < step_lines(f))
                copy_later((uint32_t *)w.shared + slot + weight_room + i * LINE_PITCH, (i + line_index < f.head ? head : codes) + i * LANES,
                           i < left);
    }

    MEMBER void request_inputs(BOUND b, worker w, int turn, int slot) const
    {
        const unsigned step = step_of(b, turn), stride = b.tiling.panels * LANES * COPY_WORDS;
        const uint32_t *from = inputs + (uint64_t)step * INPUT_WORDS;
        uint32_t *to = (uint32_t *)w.shared + slot + step_input_room;

        ROLLED for (unsigned i = input_index; i < INPUT_WORDS; i += stride)
            copy_later(to + i, from + i, step < (unsigned)b.weights.steps);
    }

    /* The weights depend on no launch, so they are on their way while the inputs are still being made. */
    MEMBER void start(BOUND b, worker w)
    {
        ROLLED for (int turn = 0; turn < ahead && turn < turns; turn++)
            request_weights(b, w, turn, turn * slot_words);
        await_earlier_launches();
        ROLLED for (int turn = 0; turn < ahead; turn++, writing += slot_words) {
            if (turn < turns)
                request_inputs(b, w, turn, writing);
            end_copies();
        }
    }

    /* Waits for a turn to arrive. */
    MEMBER void enter()
    {
        ahead > 2 ? await_copies<2>() : ahead > 1 ? await_copies<1>() : await_copies<0>();
        if (LAG > 0)
            show_copies_to_wgmma();
        group_barrier();
    }

    /* Asks for a later one, once in each turn. */
    MEMBER void refill(BOUND b, worker w, int turn)
    {
        if (turn + ahead < turns) {
            request_weights(b, w, turn + ahead, writing);
            request_inputs(b, w, turn + ahead, writing);
        }
        end_copies();
        writing = after(b, writing);
    }

    MEMBER void leave(BOUND b) { reading = after(b, reading); }

    MEMBER const uint32_t *step_inputs(worker w) const { return (const uint32_t *)w.shared + reading + step_input_room; }

    MEMBER slice_ref step_slice(BOUND b, worker w, int turn, int pass) const
    {
        const format f = Format::get();
        const unsigned step = step_of(b, turn), per_block = f.block / SLICE;
        const unsigned slice = step % block_steps(f) * STEP_SLICES + (unsigned)w.id % STEP_SLICES;
        const uint32_t *words = (const uint32_t *)w.shared + reading + step_weight_room + slice / per_block * f.words * LINE_PITCH;
        const slice_ref s = {{words, table_of(b, pass), 0, LINE_PADDING, skipped_lines(f, step)}, (int)(slice % per_block) * SLICE_QUADS};
        return s;
    }
};
