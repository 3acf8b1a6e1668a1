#pragma once

#include "checkpoint/tensors.h"

namespace ingot {

/// The path if it is a folder, and else the folder that it is in.
std::filesystem::path folder_of(const std::filesystem::path &path);

/// Reads one file that is no shard, or all that a folder's index names, or else all that are in the folder.
TensorStore read_safetensors(const std::filesystem::path &path);

} // namespace ingot
