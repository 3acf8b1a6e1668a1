#pragma once

#include "import/model.h"

namespace ingot {

struct QuantizeOptions {
    std::string format;
    std::optional<Int> group_size;
};

struct Quantized {
    Model model;
    std::string report; ///< each layer's size and error
};

/// Turns the FullyConnected layers of a model, which has parameters, into QuantizedLinear ones.
Quantized quantize(const Model &model, const QuantizeOptions &options);

} // namespace ingot
