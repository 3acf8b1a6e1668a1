#include "support/bytes.h"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

std::vector<float> widen(std::string_view bytes, float (*convert)(std::uint16_t))
{
    std::vector<float> values;
    std::ranges::transform(from_bytes<std::uint16_t>(bytes), std::back_inserter(values), convert);
    return values;
}

} // namespace

std::vector<float> halves_to_floats(std::string_view bytes) { return widen(bytes, half_to_float); }
std::vector<float> bfloats_to_floats(std::string_view bytes) { return widen(bytes, bfloat_to_float); }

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
