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

std::vector<std::string> quantize_format_names();

/// Turns the FullyConnected, F16 and BF16 layers of a model, which has parameters, into ones of the format.
Quantized quantize(const Model &model, const QuantizeOptions &options);

} // namespace ingot
