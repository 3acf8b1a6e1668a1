#include "support/bytes.h"

#include <algorithm>
#include <cmath>

namespace ingot {

float half_to_float(std::uint16_t half)
{
    const int exponent = half >> 10 & 31;
    const auto fraction = static_cast<float>(half & 1023);
    const float magnitude = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                            : exponent == 0 ? std::ldexp(fraction, -24)
                                            : std::ldexp(1024 + fraction, exponent - 25);
    return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint16_t float_to_half(float value)
{
    const int sign = std::signbit(value) ? 0x8000 : 0;
    const float magnitude = std::abs(value);
    if (!(magnitude < 65520))
        return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
    // A significand that rounds up to 2048 carries into the exponent.
    const int exponent = magnitude == 0 ? -14 : std::max(std::ilogb(magnitude), -14);
    return sign |
           ((exponent + 14) * 1024 + static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent))));
}

} // namespace ingot
