#pragma once

#include "checkpoint/tensors.h"

namespace ingot {

/// Reads one file, or all that a folder's index names, or else all that are in the folder.
TensorStore read_safetensors(const std::filesystem::path &path);

} // namespace ingot
