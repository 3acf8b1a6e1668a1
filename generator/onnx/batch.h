#pragma once

#include "onnx/operators.h"

namespace ingot::onnx_import {

/// A model with an open batch axis is imported for one image, where the number of images looks like any
/// other 1. This computes the model's constants for two images as well, and fails where an image's result
/// would then differ.
class BatchWatch {
public:
    /// Takes each node in turn, with what its operator made of it.
    void follow(const Call &call, const Operator &row, const std::vector<Value> &results);

    /// Fails unless a constant that serves as data is the same for each image.
    void check_data(const std::string &name, const Value &value) const;

private:
    void fold_for_two(Call call, const Operator &row, const std::vector<Value> &results);
    void check_sizes(const std::string &name, const Value &sizes) const;

    std::map<std::string, Value> for_two_; ///< the constants that differ
};

} // namespace ingot::onnx_import
