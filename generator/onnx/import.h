#pragma once

#include "import/load.h"

namespace ingot {

/// `options.prefix` is set.
Model import_onnx(const LoadOptions &options);

} // namespace ingot
