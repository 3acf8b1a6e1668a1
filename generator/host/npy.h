#pragma once

#include "support/arrays.h"

#include <string>

namespace ingot {

struct NpyArray {
    Sizes sizes;
    std::vector<float> values; ///< row-major
};

/// Reads a NumPy file of any real type, byte order and memory order, as float32.
NpyArray parse_npy(std::string_view bytes);

std::string format_npy(const NpyArray &array);

} // namespace ingot
