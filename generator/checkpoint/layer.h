#pragma once

#include "checkpoint/tensors.h"
#include "formats.h"

#include <functional>
#include <optional>

namespace ingot {

/// Gives a field's bytes. Listing a checkpoint never calls it, and so touches no weights.
using FieldReader = std::function<std::string()>;

/// One statement of a layer. It reads the stage before it.
struct Stage {
    std::string role; ///< ends its tensor's name, unless the stage is the last
    std::string statement, keys;
    std::map<std::string, FieldReader> fields; ///< by suffix
    std::string remark;
};

/// A linear layer of a checkpoint. It points into a TensorStore.
struct Layer {
    std::string format;
    Int inputs = 0, outputs = 0;
    std::vector<Stage> stages;
};

FieldReader unchanged(const StoredTensor &tensor);
FieldReader constant_floats(Int count, float value);

/// A vector of any float type, or `fallback` throughout if there is no tensor.
FieldReader floats_or(const StoredTensor *tensor, Int count, float fallback);

/// A QuantizedLinear with only its biases. Fails unless the sizes suit the format.
Stage quantized_stage(const Format &format, Int inputs, Int outputs, const StoredTensor *bias);

/// The layer whose matrix is one tensor, of floats or of a GGUF format: `name`.weight, or else `name`.
Layer plain_layer(const TensorStore &tensors, const std::string &name);

} // namespace ingot
