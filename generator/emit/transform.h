#pragma once

#include "emit/writer.h"
#include "kernels/toom_cook.h"

namespace ingot {

/// Defines transform_apply() of templates/transform.h, where a matrix's index is its id.
void write_transforms(Writer &out, const std::vector<Matrix> &transforms);

} // namespace ingot
