#pragma once

#include <cstdint>
#include <cstring>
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

inline std::vector<float> to_floats(std::string_view bytes) { return from_bytes<float>(bytes); }

/// IEEE binary16.
float half_to_float(std::uint16_t half);

/// Rounds to the nearest, ties to even.
std::uint16_t float_to_half(float value);

} // namespace ingot
