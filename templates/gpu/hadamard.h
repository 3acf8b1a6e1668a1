/* Hadamard: multiplies each pixel's channels by F (x) H / sqrt(order).
 *
 * A group of threads makes one `run` of outputs, which fits in shared memory. H is itself the product
 * of a slow H and one of that size, so the group first mixes all runs by F and the slow H, and then
 * takes the fast transform of that. */
#pragma once

#include "templates/gpu/fused.h"

template <class Before, class After>
INLINE void hadamard(BOUND b, worker w)
{
    const int run = (int)b.sizes.run, slow = (int)(b.sizes.order / run), runs = slow * (int)b.sizes.factor_size;
    const int mine = w.x % runs, pixel = w.x / runs;
    const float scale = 1 / vf32_sqrt((float)b.sizes.order);
    GLOBAL const float *factors = b.constants + b.sizes.factor + mine / slow * b.sizes.row_step;

    await_earlier_launches();
    for (int i = w.id; i < run; i += w.count) {
        float sum = 0;

        for (int other = 0; other < runs && (int64_t)other * run + i < b.sizes.inputs; other++) {
            const int64_t channel = (int64_t)other * run + i;
            const site at = {(w.z * b.sizes.inputs + channel) * b.sizes.pixels + pixel, channel};
            const float factor = b.sizes.factor_size > 1 ? factors[other / slow * b.sizes.column_step] : 1;

            sum += (bit_count(mine & other & (slow - 1)) % 2 ? -factor : factor) * Before::apply(b.tensors[1][at.index], b, at);
        }
        w.shared[i] = sum * scale;
    }
    group_barrier();
    for (int distance = 1; distance < run; distance *= 2) {
        for (int pair = w.id; pair < run / 2; pair += w.count) {
            const int i = 2 * pair - (pair & (distance - 1));
            const float low = w.shared[i], high = w.shared[i + distance];

            w.shared[i] = low + high;
            w.shared[i + distance] = low - high;
        }
        group_barrier();
    }
    for (int i = w.id; i < run; i += w.count) {
        const int64_t channel = (int64_t)mine * run + i;
        const site at = {(w.z * b.sizes.outputs + channel) * b.sizes.pixels + pixel, channel};

        if (channel < b.sizes.outputs)
            store_result<After>(b, at, w.shared[i]);
    }
}
