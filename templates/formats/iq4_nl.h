/* IQ4_NL: Q4_0, but each nibble picks one of 16 uneven levels. */
#pragma once

#include "templates/formats/q4_0.h"

#ifndef NO_DECODERS
/* -127 -104 -83 -65 -49 -35 -22 -10 1 13 25 38 53 69 89 113, raised by 128. */
INLINE vi32 iq4_nl_codes(format f, block_ref b, int quad)
{
    return vi32_lookup_bytes(plain_codes(f, b, quad), 0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5);
}
#endif

#define iq4_nl_scaling q4_0_scaling
#define iq4_nl_repack q4_0_repack
