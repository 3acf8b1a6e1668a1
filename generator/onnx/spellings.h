#pragma once

#include "onnx/builder.h"

namespace ingot::onnx_import {

/// `scale` times the Activation of this `kind` of a layer.
struct Spelling {
    std::string kind;
    LayerId input = 0;
    double scale = 1;
};

/// Exporters spell SiLU, HardSwish and GELU as a multiple of x times a function of x. As one layer, they are
/// faster, and fuse into the layer that makes x. This tells whether the product of two layers is such a one.
std::optional<Spelling> find_spelling(const std::vector<Layer> &layers, LayerId factor, LayerId gate);

} // namespace ingot::onnx_import
