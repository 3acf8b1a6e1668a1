#pragma once

#include "import/load.h"

/// Quantized checkpoints: GGUF files, and folders of GPTQ or QuIP-for-all safetensors.
namespace ingot {

/// Whether the path is for the functions below to read, or to say what is wrong with.
bool is_checkpoint(const std::string &path);

/// A table of the layers that can be imported.
std::string list_checkpoint(const std::string &path);

/// `options.prefix` is set.
Model import_checkpoint(const LoadOptions &options);

} // namespace ingot
