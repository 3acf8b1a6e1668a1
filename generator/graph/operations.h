#pragma once

#include "formats.h"
#include "graph/shape.h"

#include <variant>

/// What a layer computes. docs/language.md defines each.
namespace ingot::op {

/// One axis of a sliding window.
struct Window {
    Int size = 1;
    Int stride = 1;
    Int dilation = 1;
    Int before = 0; ///< padding
    Int after = 0;

    Int extent() const { return (size - 1) * dilation + 1; }
    Int reach(Int outputs) const { return (outputs - 1) * stride + extent(); } ///< in inputs
    Int outputs(Int inputs) const { return (inputs + before + after - extent()) / stride + 1; }
    bool padded() const { return before > 0 || after > 0; }
};

struct Input {
    Shape shape;
};

struct Conv {
    Int channels = 1;
    Window y, x;
    Int groups = 1;
};

struct FullyConnected {
    Int channels = 1;
};

struct QuantizedLinear {
    Int channels = 1;
    const Format *format = nullptr;
    Int group_size = 0; ///< infer_shapes() makes it all the inputs, if it is 0 or more than that
    bool zeros_v2 = false;
    bool int8 = false;
};

struct Hadamard {
    Int channels = 0; ///< infer_shapes() makes it those of the input, if it is 0
    Int factor_size = 1;
    bool transpose = false;
};

struct BatchNorm {
    float epsilon = 0;
};

struct Scale {};

struct Activation {
    enum class Kind { ReLU, SiLU, GELU };
    Kind kind = Kind::ReLU;
    float slope = 0;
};

struct Arithmetic {
    enum class Kind { Add, Mul };
    Kind kind = Kind::Add;
};

struct Concat {};

struct Pooling {
    bool maximum = false;
    bool global = false; ///< infer_shapes() makes the window the whole image
    Window y, x;
};

struct Softmax {};

using Operation = std::variant<Input, Conv, FullyConnected, QuantizedLinear, Hadamard, BatchNorm, Scale,
                               Activation, Arithmetic, Concat, Pooling, Softmax>;

} // namespace ingot::op
