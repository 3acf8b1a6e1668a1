#pragma once

#include "checkpoint/tensors.h"

namespace ingot {

/// Strings as they are, and whole numbers in decimal. Other values are empty.
using GgufMetadata = std::map<std::string, std::string>;

struct Gguf {
    TensorStore tensors;
    GgufMetadata metadata;
};

/// Given any part of a split file, reads them all.
Gguf read_gguf(const std::filesystem::path &path);

} // namespace ingot
