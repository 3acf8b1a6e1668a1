#pragma once

#include "kernels/toom_cook.h"

namespace ingot {

/// Statements that multiply by a constant matrix, in the macros of templates/transform.h.
std::vector<std::string> transform_statements(Matrix matrix);

} // namespace ingot
