/* Calls the decoders of format f.id, a constant. The generator defines EACH_FORMAT(X) as X(name) for
 * each format file that the network uses. */
#pragma once

#define FORMAT_ID(name) name##_id,
#define FORMAT_CODES(name) f.id == name##_id ? name##_codes(f, b, quad):
#define FORMAT_SCALING(name) f.id == name##_id ? name##_scaling(f, b, group):

enum { EACH_FORMAT(FORMAT_ID) FORMAT_COUNT };

#ifndef NO_DECODERS

INLINE vi32 format_codes(format f, block_ref b, int quad) { return EACH_FORMAT(FORMAT_CODES) vi32_splat(0); }

INLINE scaling format_scaling(format f, block_ref b, int group)
{
    return EACH_FORMAT(FORMAT_SCALING) scale_only(vf32_splat(0));
}

/* Weight i of a quad. It is exact: no product here has more than 24 significant bits. The first three codes stay at their
 * places in the lane, which spares their shifts. */
INLINE vf32 format_weight(format f, vi32 codes, int i, scaling s)
{
    const float place = (float)(1 << i % 3 * 8);
    const vf32 code = vf32_convert(i < 3 ? vi32_and(codes, vi32_splat(255 << 8 * i)) : vi32_shr(codes, 24));
    const vf32 zero = vf32_mul(f.shifted ? s.zero : vf32_splat((float)f.zero), vf32_splat(place));
    const vf32 weight = vf32_mul(vf32_mul(s.scale, vf32_splat(1 / place)), vf32_sub(code, zero));

    return f.most == 1 ? s.scale : f.shifted ? vf32_sub(weight, s.offset) : weight;
}

#endif
