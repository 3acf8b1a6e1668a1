#pragma once

#include "import/model.h"

namespace ingot {

struct LoadOptions {
    std::string path;
    std::string params; ///< the parameter file of a graph
    std::string prefix; ///< if not from the file's name
    std::optional<Int> max_batch;
    std::vector<std::string> shapes; ///< ONNX: NAME=SIZE for a symbolic size, or INPUT=1x3x224x224
    std::map<std::string, std::vector<Int>> array_shapes; ///< ONNX: of the arrays that it is to run on
    std::vector<std::string> layers;                      ///< checkpoints: the layers to take
    std::optional<Int> mlp;                               ///< checkpoints: the block whose gated MLP to take
};

/// Reads a graph, an ONNX file or a quantized checkpoint.
Model load_model(const LoadOptions &options);

} // namespace ingot
