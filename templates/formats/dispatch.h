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

/* Weight i of a quad. It is exact: no product here has more than 24 significant bits. */
INLINE vf32 format_weight(format f, vi32 codes, int i, scaling s)
{
    const vf32 code = vf32_convert(vi32_and(vi32_shr(codes, 8 * i), vi32_splat(255)));

    if (f.shifted)
        return vf32_sub(vf32_mul(s.scale, vf32_sub(code, s.zero)), s.offset);
    return f.most == 1 ? s.scale : vf32_mul(s.scale, vf32_sub(code, vf32_splat((float)f.zero)));
}

#endif
