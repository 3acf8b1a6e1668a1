/* QuipHI's loose layout is the usual one, but its codes are the nibbles themselves. Those need fewer shifts, and
 * fill sums of 16 bits half as fast. */
#pragma once

#include "templates/formats/quip_hi.h"

#ifndef NO_DECODERS
INLINE vi32 quip_hi_loose_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling quip_hi_loose_scaling(format f, block_ref b, int group)
{
    (void)f, (void)b, (void)group;
    return scale_and_zero(vf32_splat(1), vf32_splat(7.5f));
}
#endif

#define quip_hi_loose_inspect quip_hi_inspect
#define quip_hi_loose_repack quip_hi_repack
