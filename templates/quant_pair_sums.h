/* Rounds inputs to suit the 16-bit sums of runtime/bytes/pair_sums.h. */
#pragma once

#include "templates/math.h"
#include "templates/shuffle.h"

/* Large codes could overflow a 16-bit sum, or would have to be widened often. So the inputs of each sum are rounded in a step of
 * their own, which is coarse enough to prevent that. It is a whole number of the span's units, and the kernels multiply by it as
 * they widen the sum. Most steps are much finer than one for the whole span, and none is more than twice as coarse. */
typedef struct {
    int offset;       /* in a record, which has 16 bits for each sum. It is 0 if there are no steps */
    int run;          /* the inputs of a lane's two sums, which take them two by two in turn */
    int below, above; /* how far a code may lie from the one whose products add nothing */
    int of_largest;   /* the step of a span's largest input, were it alone */
} step_shape;

/* A step aims at this code for a lone input. It is even, so that a pair of equal inputs is exact too. Steps are rounded up from
 * 0.01, which leaves whole ones alone, so the code is at most 127.3 before its own rounding. */
enum { STEPPED_CODE = 126 };

/* Combines the lanes that belong to one sum. */
INLINE vf32 across_sum(vf32 x, int run, reduction how)
{
    UNROLL for (int distance = 1; distance < lesser(run, LANES); distance *= 2)
        if (distance != 2)
            x = vf32_combine(x, vf32_exchange(x, distance), how);
    return x;
}

/* For a vector of inputs or a run, whichever is longer, in units. Each lane gets its sum's step.
 *
 * A sum is largest where each code lies at the end that suits its input's sign. It is then half of
 * (above + below) sum |x| + |above - below| |sum x|. That is held to 255 times 127.3, and rounding adds at most 255 more. */
INLINE vi32 choose_steps(const vf32 *inputs, step_shape s)
{
    vf32 total = inputs[0], sizes = vf32_abs(total), largest = sizes;

    UNROLL for (int v = 1; v < s.run / LANES; v++) {
        total = vf32_add(total, inputs[v]);
        sizes = vf32_add(sizes, vf32_abs(inputs[v]));
        largest = vf32_max(largest, vf32_abs(inputs[v]));
    }
    const vf32 uneven = vf32_mul(vf32_abs(across_sum(total, s.run, BY_SUM)), vf32_splat((float)abs(s.above - s.below) / (2 * 255)));
    const vf32 reach = vf32_fma(across_sum(sizes, s.run, BY_SUM), vf32_splat((float)(s.above + s.below) / (2 * 255)), uneven);
    const vf32 size = s.below == 0 ? reach : vf32_max(reach, across_sum(largest, s.run, BY_MAX));

    return vi32_max(vi32_round(vf32_fma(size, vf32_splat(1.f / STEPPED_CODE), vf32_splat(0.49f))), vi32_splat(1));
}

/* Writes the steps of the inputs from `first` on, unless an earlier vector has. Returns their codes in units. */
INLINE vi32 record_steps(char *record, int first, vi32 steps, vi32 codes, step_shape s)
{
#if defined(PAIR_SUMS)
    const vi32 packed = vi32_pack_pairs(steps);

    if (first % s.run == 0)
        memcpy(record + s.offset + 4 * (first / s.run), &packed, 4 * (size_t)ceil_div(LANES, s.run));
    return dot_end_times(vi32_splat(0), dot_from(codes), steps);
#else
    (void)record, (void)first, (void)steps, (void)s;
    return codes;
#endif
}

/* The two halves from which a group's sums start, so that they end as those of code - zero. They may wrap around on
 * the way, so a group can be twice as long as if it had to hold the codes' own products. */
INLINE uint32_t centred_start(const char *inputs, int count, int zero)
{
    const uint32_t raised = (uint32_t)(64 * count * zero);
    uint32_t sums = 0;

    UNROLL for (int i = 0; i < count; i += 4) {
        uint32_t quad;

        memcpy(&quad, inputs + i, sizeof quad);
        quad ^= 0x80808080u; /* raises each by 128, so that nothing is borrowed from the upper half */
        sums += (quad & 0x00ff00ff) + (quad >> 8 & 0x00ff00ff);
    }
    return ((raised - (uint32_t)zero * sums) & 0xffff) | (raised - (uint32_t)zero * (sums >> 16)) << 16;
}
