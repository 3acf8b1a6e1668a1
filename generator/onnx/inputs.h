#pragma once

#include "import/load.h"
#include "onnx/file.h"

namespace ingot::onnx_import {

struct BoundInputs {
    std::vector<Sizes> sizes;  ///< of each of the file's inputs
    std::optional<Int> images; ///< in the user's arrays, if the sizes are those of one
};

/// Gives every symbolic size a value, from --shape or from the arrays that the user brought.
/// With `apart`, arrays that have several images along a symbolic first axis count as one image.
BoundInputs bind_inputs(const File &file, const LoadOptions &options, bool apart);

} // namespace ingot::onnx_import
