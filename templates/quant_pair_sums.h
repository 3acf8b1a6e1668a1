/* Rewrites rounded inputs to suit the 16-bit sums of runtime/bytes/pair_sums.h. */
#pragma once

#include "runtime/base.h"

/* For codes above 128. Negates inputs so that their signs alternate, and two neighbouring products cannot overflow.
 * A flip of all ones marks each, and the kernels XOR it into the code. As (255 - code) * -x = code * x - 255 * x,
 * their sum lacks what this returns. */
INLINE uint32_t flip_inputs(int8_t *restrict inputs, int8_t *restrict flips, int count)
{
    int16_t flipped = 0;

    for (int i = 0; i < count; i++) {
        const int8_t odd = (int8_t)-(i & 1), flip = (int8_t)(inputs[i] < 0 ? ~odd : odd);

        flipped = (int16_t)(flipped + (int8_t)(inputs[i] & flip));
        inputs[i] = (int8_t)((inputs[i] ^ flip) - flip);
        flips[i] = flip;
    }
    return (uint32_t)(255 * flipped);
}

/* The two halves from which a run's sums start, so that they end as those of code - zero. They may wrap around on
 * the way, so a run can be twice as long as if it had to hold the codes' own products. */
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
