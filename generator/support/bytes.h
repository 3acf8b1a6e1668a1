#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

/// Binary data is held in strings, and is little-endian like every machine that ingot runs on.
namespace ingot {

template <class Element>
std::string to_bytes(const std::vector<Element> &values)
{
    return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(Element)};
}

template <class Element>
std::vector<Element> from_bytes(std::string_view bytes)
{
    std::vector<Element> values(bytes.size() / sizeof(Element));
    bytes.copy(reinterpret_cast<char *>(values.data()), values.size() * sizeof(Element));
    return values;
}

/// Reads elements of one type as another.
template <class Stored, class Wanted>
std::vector<Wanted> convert_bytes(std::string_view bytes)
{
    const std::vector<Stored> values = from_bytes<Stored>(bytes);
    return {values.begin(), values.end()};
}

inline std::vector<float> to_floats(std::string_view bytes) { return from_bytes<float>(bytes); }

/// IEEE binary16.
float half_to_float(std::uint16_t half);

inline float bfloat_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::vector<float> halves_to_floats(std::string_view bytes);
std::vector<float> bfloats_to_floats(std::string_view bytes);

/// Rounds to the nearest, ties to even.
std::uint16_t float_to_half(float value);

} // namespace ingot
