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

/* e^x for x below 88, within 3e-7 relative, and 0 below about -87.7. With x = n ln 2 + r, it is
 * 2^n times the Taylor series of e^r. ln 2 comes in two parts, so that n times the first is exact. */
INLINE vf32 vf32_small_exp(vf32 x)
{
    static const float taylor[] = {1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f, 1, 1};

    x = vf32_max(vf32_splat(-88), x);
    const vi32 n = vi32_round(vf32_mul(x, vf32_splat(1.44269504f)));
    x = vf32_fma(vf32_convert(n), vf32_splat(-0.693359375f), x);
    x = vf32_fma(vf32_convert(n), vf32_splat(2.12194440e-4f), x);
    return vf32_mul(vf32_polynomial(x, taylor, 7), vf32_from_bits(vi32_shl(vi32_add(n, vi32_splat(127)), 23)));
}

/* For any x. The last factor comes apart, so that the result overflows only when it must. */
INLINE vf32 vf32_exp(vf32 x)
{
    const vf32 limit = vf32_splat(80), rest = vf32_sub(vf32_min(vf32_splat(100), x), vf32_splat(16));
    const vf32 e = vf32_small_exp(vf32_if_less(x, limit, x, rest));

    return vf32_if_less(x, limit, e, vf32_mul(e, vf32_splat(8886110.5f)));
}

/* ln x for x from 1 up. With x = 2^n m and m near 1, it is n ln 2 + 2 atanh((m - 1) / (m + 1)). */
INLINE vf32 vf32_log(vf32 x)
{
    static const float series[] = {2 / 9.f, 2 / 7.f, 2 / 5.f, 2 / 3.f, 2};
    const vi32 n = vi32_shr(vi32_sub(vi32_from_bits(x), vi32_from_bits(vf32_splat(0.7f))), 23);
    const vf32 m = vf32_from_bits(vi32_sub(vi32_from_bits(x), vi32_shl(n, 23)));
    const vf32 s = vf32_div(vf32_sub(m, vf32_splat(1)), vf32_add(m, vf32_splat(1)));

    return vf32_fma(vf32_convert(n), vf32_splat(0.693147181f), vf32_mul(s, vf32_polynomial(vf32_mul(s, s), series, 5)));
}

INLINE vf32 vf32_sub_reversed(vf32 a, vf32 b) { return vf32_sub(b, a); }
INLINE vf32 vf32_div_reversed(vf32 a, vf32 b) { return vf32_div(b, a); }
INLINE vf32 vf32_abs(vf32 x) { return vf32_from_bits(vi32_and(vi32_from_bits(x), vi32_splat(0x7fffffff))); } /* also of a NaN */
INLINE vf32 vf32_if_negative(vf32 x, vf32 yes, vf32 no) { return vf32_if_less(x, vf32_splat(0), yes, no); }

INLINE vf32 vf32_relu(vf32 x) { return vf32_max(vf32_splat(0), x); }
INLINE vf32 vf32_prelu(vf32 x, vf32 slope) { return vf32_if_negative(x, vf32_mul(x, slope), x); }
INLINE vf32 vf32_leaky_relu(vf32 x, float slope) { return vf32_prelu(x, vf32_splat(slope)); }
INLINE vf32 vf32_linear(vf32 x, float slope, float offset) { return vf32_fma(x, vf32_splat(slope), vf32_splat(offset)); }
INLINE vf32 vf32_clip(vf32 x, float least, float most) { return vf32_min(vf32_splat(most), vf32_max(vf32_splat(least), x)); }
INLINE vf32 vf32_hard_sigmoid(vf32 x, float slope, float offset) { return vf32_clip(vf32_linear(x, slope, offset), 0, 1); }
INLINE vf32 vf32_hard_swish(vf32 x) { return vf32_mul(x, vf32_hard_sigmoid(x, 1 / 6.f, 0.5f)); }

/* numerator / (1 + e^-x), in few steps because networks apply it to every element. The exponential is
 * 2^n times a polynomial that is within 2e-7 of 2^f, for f from -1/2 to 1/2. */
INLINE vf32 vf32_times_sigmoid(vf32 numerator, vf32 x)
{
    static const float power[] = {0.00132764717f, 0.00967554133f, 0.0555071327f, 0.240221197f, 0.693146967f, 1.00000007f};
    const vf32 t = vf32_max(vf32_splat(-125), vf32_mul(x, vf32_splat(-1.44269504f)));
    const vi32 n = vi32_round(t);
    const vf32 fraction = vf32_polynomial(vf32_sub(t, vf32_convert(n)), power, 6);
    const vf32 e = vf32_from_bits(vi32_add(vi32_from_bits(fraction), vi32_shl(n, 23)));

    return vf32_if_less(vf32_splat(126), t, vf32_splat(0), vf32_div(numerator, vf32_add(e, vf32_splat(1))));
}

INLINE vf32 vf32_sigmoid(vf32 x) { return vf32_times_sigmoid(vf32_splat(1), x); }
INLINE vf32 vf32_silu(vf32 x) { return vf32_times_sigmoid(x, x); }

INLINE vf32 vf32_gelu_tanh(vf32 x)
{
    return vf32_times_sigmoid(x, vf32_mul(x, vf32_linear(vf32_mul(x, x), 0.0713548163f, 1.59576912f)));
}

/* An odd function that rises to 1, as x p(x^2) / q(x^2), which has passed 1 at `limit`. The coefficients are
 * minimax fits, and results are within 5e-7 relative. */
INLINE vf32 vf32_odd_ratio(vf32 x, float limit, const float *p, const float *q, int terms)
{
    x = vf32_clip(x, -limit, limit);
    const vf32 square = vf32_mul(x, x);
    const vf32 ratio = vf32_div(vf32_polynomial(square, p, terms), vf32_polynomial(square, q, terms));

    return vf32_clip(vf32_mul(x, ratio), -1, 1);
}

INLINE vf32 vf32_tanh(vf32 x)
{
    static const float p[] = {1.34198253e-08f, 2.0661264e-05f, 0.00349899614f, 0.133839801f, 1};
    static const float q[] = {7.80473044e-07f, 0.000329103845f, 0.0258902069f, 0.46717301f, 1};

    return vf32_odd_ratio(x, 11, p, q, 5);
}

INLINE vf32 vf32_erf(vf32 x)
{
    static const float p[] = {1.98678276e-06f, 0.00028456666f, 0.00388336438f, 0.0531018078f, 0.193545491f, 1.12837911f};
    static const float q[] = {3.74202209e-05f, 0.00118557666f, 0.0152072906f, 0.115350187f, 0.504857779f, 1};

    return vf32_odd_ratio(x, 5, p, q, 6);
}

/* P(X < x) for a standard normal X. With z = |x| / sqrt 2, the tail erfc(z) / 2 is t p(t) e^(-z^2) / 2
 * at t = 1 / (1 + 0.3275911 z), within 1e-7 (Abramowitz and Stegun, 7.1.26). */
INLINE vf32 vf32_normal_share(vf32 x)
{
    static const float half_p[] = {0.5307027145f, -0.7265760135f, 0.7107068705f, -0.142248368f, 0.127414796f};
    const vf32 one = vf32_splat(1), t = vf32_div(one, vf32_linear(vf32_abs(x), 0.231641888f, 1));
    const vf32 bell = vf32_small_exp(vf32_mul(vf32_mul(x, vf32_splat(-0.5f)), x));
    const vf32 tail = vf32_mul(vf32_mul(t, vf32_polynomial(t, half_p, 5)), bell);

    return vf32_if_negative(x, tail, vf32_sub(one, tail));
}

INLINE vf32 vf32_gelu(vf32 x) { return vf32_mul(x, vf32_normal_share(x)); }
