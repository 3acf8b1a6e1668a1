/* IEEE binary16, one number at a time. */
#pragma once

#include "runtime/base.h"

/* No step has a denormal float, which would be flushed. */
HELPER float half_to_float(uint32_t half)
{
    const uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
    uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    float value = (float)fraction * 0x1p-24f;

    if (exponent == 0)
        memcpy(&bits, &value, sizeof bits);
    bits |= (half & 0x8000) << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For n below 2048, where it is exact. */
HELPER uint32_t half_from_integer(uint32_t n)
{
    const float value = (float)n;
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return n ? (bits >> 13) - (112 << 10) : 0;
}
