/* Operations across the lanes of vectors. */
#pragma once

#include "runtime/base.h"

INLINE vi32 vi32_lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vi32_load(numbers);
}

/* Exchanges each lane with the one whose number differs in the bits of `distance`. */
INLINE vf32 vf32_exchange(vf32 x, int distance)
{
    return vf32_permute(x, vi32_xor(vi32_lane_numbers(), vi32_splat(distance)));
}

/* The last two take the lanes' bits as integers. A NaN then wins among magnitudes. */
typedef enum { BY_SUM, BY_MAX, BY_SUM_OF_BITS, BY_MAX_OF_BITS } reduction;

INLINE vf32 vf32_combine(vf32 a, vf32 b, reduction how)
{
    if (how == BY_SUM_OF_BITS)
        return vf32_from_bits(vi32_add(vi32_from_bits(a), vi32_from_bits(b)));
    if (how == BY_MAX_OF_BITS)
        return vf32_from_bits(vi32_max(vi32_from_bits(a), vi32_from_bits(b)));
    return how == BY_MAX ? vf32_max(a, b) : vf32_add(a, b);
}

/* Lane i gets the lanes of rows[i], combined. It uses up the LANES rows, at a third of the cost of taking
 * each alone. */
INLINE vf32 vf32_reduce_rows(vf32 *rows, reduction how)
{
    UNROLL for (int count = LANES / 2; count > 0; count /= 2)
        UNROLL for (int i = 0; i < count; i++)
            rows[i] = vf32_combine(vf32_zip(rows[i], rows[count + i], 0), vf32_zip(rows[i], rows[count + i], 1), how);
    return rows[0];
}

/* The same for one row, in the same order, and to every lane. */
INLINE vf32 vf32_reduce(vf32 x, reduction how)
{
    UNROLL for (int distance = LANES / 2; distance > 0; distance /= 2)
        x = vf32_combine(x, vf32_exchange(x, distance), how);
    return x;
}

/* The first `count` lanes of x, and the others of `rest`. */
INLINE vf32 vf32_keep_first(vf32 x, int count, vf32 rest)
{
    return vf32_if_less(vf32_convert(vi32_lane_numbers()), vf32_splat((float)count), x, rest);
}

/* Transposes LANES vectors. Each round of zips rotates an element's (row, lane) bits by one. */
INLINE void vf32_transpose(vf32 *rows)
{
    UNROLL for (int round = 1; round < LANES; round *= 2) {
        vf32 zipped[LANES];

        UNROLL for (int i = 0; i < LANES; i++)
            zipped[i] = vf32_zip(rows[i / 2], rows[LANES / 2 + i / 2], i % 2);
        UNROLL for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
}

/* Reads up to LANES rows and columns of floats, and gives the columns, filled with zeros. */
INLINE void vf32_load_columns(vf32 *result, const void *from, ptrdiff_t stride, int rows, int columns)
{
    const char *bytes = from;

    UNROLL for (int i = 0; i < LANES; i++)
        result[i] = i < rows ? vf32_load_first(bytes + i * stride * 4, columns) : vf32_splat(0);
    vf32_transpose(result);
}
