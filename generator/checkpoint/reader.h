#pragma once

#include "checkpoint/json.h"
#include "checkpoint/layer.h"

namespace ingot {

/// `down(activation(gate(x)) * up(x))`.
struct GatedMlp {
    std::string gate, up, down;
    std::string activation; ///< as Hugging Face's configurations name it
};

using LayerReader = std::function<Layer(const TensorStore &, const std::string &name)>;

/// A checkpoint of any kind, whose headers have been read. The functions' errors name no file.
struct Checkpoint {
    TensorStore tensors;
    LayerReader layer = plain_layer;
    std::function<GatedMlp(const TensorStore &, Int block)> mlp;
    std::string codes; ///< ends the name of one tensor of each layer that is not plain
};

Checkpoint open_gguf(const std::filesystem::path &path);

/// A folder of safetensors, or one such file with its folder's configuration.
Checkpoint open_folder(const std::filesystem::path &path);

/// Each checks a quantizer's settings, and gives the reader of its layers.
LayerReader gptq_reader(const Json &settings);
LayerReader quip_reader(const Json &settings);

/// Fails if the object has a setting that is not one of the words in `known`.
void expect_only_settings(const Json &settings, std::string_view known);

} // namespace ingot
