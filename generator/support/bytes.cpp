#include "support/bytes.h"

#include <bit>
#include <ranges>

namespace ingot {
namespace {

std::vector<float> widen(std::string_view bytes, float (*convert)(std::uint16_t))
{
    return from_bytes<std::uint16_t>(bytes) | std::views::transform(convert) | std::ranges::to<std::vector>();
}

} // namespace

std::vector<float> halves_to_floats(std::string_view bytes) { return widen(bytes, half_to_float); }
std::vector<float> bfloats_to_floats(std::string_view bytes) { return widen(bytes, bfloat_to_float); }

float half_to_float(std::uint16_t half) { return std::bit_cast<_Float16>(half); }
std::uint16_t float_to_half(float value)
{
    return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
}

} // namespace ingot
