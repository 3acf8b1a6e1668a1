/* Elementary functions on vectors. None relies on infinities, so all survive -Ofast. */
#pragma once

#include "runtime/base.h"

/* The polynomial with `terms` coefficients, highest power first. */
INLINE vf32 vf32_polynomial(vf32 x, const float *coefficients, int terms)
{
    vf32 sum = vf32_splat(coefficients[0]);

    UNROLL for (int i = 1; i < terms; i++)
        sum = vf32_fma(sum, x, vf32_splat(coefficients[i]));
    return sum;
}

/* e^x for x <= 0, within 3e-7 relative, and 0 below about -87.7. With x = n ln 2 + r, it is
 * 2^n times the Taylor series of e^r. ln 2 comes in two parts, so that n times the first is exact. */
INLINE vf32 vf32_exp(vf32 x)
{
    static const float taylor[] = {1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f, 1, 1};

    x = vf32_max(vf32_splat(-88), x);
    const vi32 n = vi32_round(vf32_mul(x, vf32_splat(1.44269504f)));
    x = vf32_fma(vf32_convert(n), vf32_splat(-0.693359375f), x);
    x = vf32_fma(vf32_convert(n), vf32_splat(2.12194440e-4f), x);
    return vf32_mul(vf32_polynomial(x, taylor, 7), vf32_from_bits(vi32_shl(vi32_add(n, vi32_splat(127)), 23)));
}

INLINE vf32 vf32_negate(vf32 x) { return vf32_sub(vf32_splat(0), x); }
INLINE vf32 vf32_abs(vf32 x) { return vf32_max(vf32_negate(x), x); }

INLINE vf32 vf32_relu(vf32 x) { return vf32_max(vf32_splat(0), x); }

INLINE vf32 vf32_leaky_relu(vf32 x, float slope)
{
    return vf32_if_less(x, vf32_splat(0), vf32_mul(x, vf32_splat(slope)), x);
}

/* x / (1 + e^-x), from e^-|x| so that nothing overflows. */
INLINE vf32 vf32_silu(vf32 x)
{
    const vf32 e = vf32_exp(vf32_negate(vf32_abs(x)));
    return vf32_div(vf32_if_less(x, vf32_splat(0), vf32_mul(x, e), x), vf32_add(e, vf32_splat(1)));
}

/* x P(X < x) for a standard normal X. With z = |x| / sqrt 2, the tail erfc(z) / 2 is
 * t p(t) e^(-z^2) / 2 at t = 1 / (1 + 0.3275911 z), within 1e-7 (Abramowitz and Stegun, 7.1.26). */
INLINE vf32 vf32_gelu(vf32 x)
{
    static const float half_p[] = {0.5307027145f, -0.7265760135f, 0.7107068705f, -0.142248368f, 0.127414796f};
    const vf32 one = vf32_splat(1);
    const vf32 t = vf32_div(one, vf32_fma(vf32_abs(x), vf32_splat(0.231641888f), one));
    const vf32 bell = vf32_exp(vf32_mul(vf32_mul(x, vf32_splat(-0.5f)), x));
    const vf32 tail = vf32_mul(vf32_mul(t, vf32_polynomial(t, half_p, 5)), bell);

    return vf32_mul(x, vf32_if_less(x, vf32_splat(0), tail, vf32_sub(one, tail)));
}
