#pragma once

#include "formats.h"
#include "graph/shape.h"

#include <optional>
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
    bool round_up = false; ///< keep a last window that sticks out

    Int extent() const { return (size - 1) * dilation + 1; }
    Int reach(Int outputs) const { return (outputs - 1) * stride + extent(); } ///< in inputs
    bool padded() const { return before > 0 || after > 0; }
    bool operator==(const Window &) const = default;

    Int outputs(Int inputs) const
    {
        const Int room = inputs + before + after - extent();
        if (!round_up)
            return room / stride + 1;
        return std::min((room + 2 * stride - 1) / stride, ceil_div(inputs + before, stride));
    }
};

struct Input {
    Shape shape;
};

struct Constant {
    Shape shape;
};

/// A ConvTranspose's filters, and the phases into which lower() has split its stride.
struct TransposedFilters {
    Int height = 1, width = 1, phases_y = 1, phases_x = 1;
};

struct Conv {
    Int channels = 1;
    Window y, x;
    Int groups = 1;
    std::optional<TransposedFilters> transposed;
};

/// Padding is what is removed from the result. `after` is negative where rows are added.
struct ConvTranspose {
    Conv conv;
};

struct FullyConnected {
    Int channels = 1;
};

struct QuantizedLinear {
    enum class Activations { Int8, BFloat16, Float };

    Int channels = 1;
    const Format *format = nullptr;
    Int group_size = 0; ///< infer_shapes() makes it all the inputs, if it is 0 or more than that
    bool zeros_v2 = false;
    Activations activations = Activations::Float;

    bool int8() const { return activations == Activations::Int8; }
};

struct Hadamard {
    Int channels = 0; ///< infer_shapes() makes it those of the input, if it is 0
    Int factor_size = 1;
    bool transpose = false;

    /// Of the transform, and of its power-of-two part.
    Int size(Int inputs) const { return std::max(inputs, channels); }
    Int order(Int inputs) const { return size(inputs) / factor_size; }

    /// Floats from entry to entry of the factor, as it is applied.
    Int row_step() const { return transpose ? 1 : factor_size; }
    Int column_step() const { return transpose ? factor_size : 1; }
};

struct BatchNorm {
    float epsilon = 0;
};

struct Scale {};

struct PRelu {};

struct Activation {
    /// In the order of activations().
    enum class Kind {
        ReLU,
        SiLU,
        GELU,
        GELUTanh,
        Sigmoid,
        Tanh,
        Clip,
        HardSigmoid,
        HardSwish,
        Linear,
        Exp,
        Sqrt,
        Erf
    };
    Kind kind = Kind::ReLU;
    float slope = 0; ///< or whatever the kind's first argument is
    float second = 0;

    bool operator==(const Activation &) const = default;
};

struct Arithmetic {
    enum class Kind { Add, Mul, Sub, Div, Min, Max };
    Kind kind = Kind::Add;
    bool broadcast = false;
};

struct Concat {
    Int axis = 0;
};

struct Slice {
    Int axis = 0, start = 0, count = 1, step = 1;
};

struct Reshape {
    Shape shape;
};

struct Transpose {
    std::vector<Int> order;
};

struct Expand {
    Shape shape;
};

struct Pooling {
    bool maximum = false;
    bool global = false; ///< infer_shapes() makes the window the whole image
    Window y, x;
    bool count_padding = false;
};

struct Softmax {
    bool log = false;
    bool along_lines = false; ///< on the last axis instead, which only simplify() makes
};

struct Resize {
    enum class Mode { Nearest, Linear, Cubic };
    enum class Coordinates { HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, AlignCorners, Asymmetric };
    enum class Rounding { HalfDown, HalfUp, Down, Up };
    struct Axis {
        Int size = 1;
        float scale = 0; ///< 0 if it follows from the sizes
    };
    Axis y, x;
    Mode mode = Mode::Nearest;
    Coordinates coordinates = Coordinates::HalfPixel;
    Rounding rounding = Rounding::HalfDown;
    float cubic = 0;
    bool exclude_outside = false, antialias = false;
};

struct Pad {
    enum class Mode { Constant, Reflect, Edge, Wrap };
    Window y, x;
    Mode mode = Mode::Constant;
    float value = 0;
};

struct Tap {
    Int index = 0;
    double weight = 1;
    Int channel = 0; ///< where the output's channels begin among the input's
};

/// For each output along an axis, the inputs that it sums.
using Taps = std::vector<std::vector<Tap>>;

/// Only lower() makes this.
struct Resample {
    Taps y, x;
    float fill = 0;
};

using Operation = std::variant<Input, Constant, Conv, ConvTranspose, FullyConnected, QuantizedLinear,
                               Hadamard, BatchNorm, Scale, PRelu, Activation, Arithmetic, Concat, Slice,
                               Reshape, Transpose, Expand, Pooling, Softmax, Resize, Pad, Resample>;

} // namespace ingot::op

namespace ingot {

struct ActivationRow {
    struct Argument {
        std::string name; ///< its key
        float fallback;
    };
    std::string name;
    std::string function; ///< vf32_<function> in templates/math.h
    std::string doc;
    std::vector<Argument> arguments;
};

const std::vector<ActivationRow> &activations();

} // namespace ingot
