#pragma once

#include "graph/operations.h"

namespace ingot {

// Where the outputs along one axis come from.

op::Taps resize_taps(const op::Resize &resize, const op::Resize::Axis &axis, Int inputs);
op::Taps pad_taps(op::Pad::Mode mode, const op::Window &padding, Int inputs);

} // namespace ingot
