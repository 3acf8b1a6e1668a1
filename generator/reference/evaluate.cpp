#include "reference/reference.h"

#include "graph/taps.h"
#include "support/arrays.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

namespace ingot {
namespace {

using Values = std::vector<double>;

double activate(const op::Activation &layer, double x)
{
    using enum op::Activation::Kind;
    const double a = layer.slope, b = layer.second;
    switch (layer.kind) {
    case ReLU:
        return x > 0 ? x : x * a;
    case SiLU:
        return x / (1 + std::exp(-x));
    case GELU:
        return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case GELUTanh:
        return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Sigmoid:
        return 1 / (1 + std::exp(-x));
    case Tanh:
        return std::tanh(x);
    case Clip:
        return std::min(std::max(x, a), b);
    case HardSigmoid:
        return std::clamp(x * a + b, 0.0, 1.0);
    case HardSwish:
        return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    case Linear:
        return x * a + b;
    case Exp:
        return std::exp(x);
    case Sqrt:
        return std::sqrt(x);
    case Erf:
        break;
    }
    return std::erf(x);
}

double combine(op::Arithmetic::Kind kind, double x, double y)
{
    using enum op::Arithmetic::Kind;
    switch (kind) {
    case Add:
        return x + y;
    case Mul:
        return x * y;
    case Sub:
        return x - y;
    case Div:
        return x / y;
    case Min:
        return std::min(x, y);
    case Max:
        break;
    }
    return std::max(x, y);
}

/// Computes one image of one node.
class Layer {
public:
    Layer(const Weighted &network, const Node &node, const std::vector<Values> &values,
          std::vector<float> &weights)
        : network_(network), node_(node), weights_(weights), in_(network.graph.input_of(node).shape),
          out_(node.shape), x_(values[node.inputs.front()]), second_(values[node.inputs.back()])
    {
    }

    Values operator()(const op::Conv &conv) const { return convolve(conv, false); }
    Values operator()(const op::ConvTranspose &layer) const { return convolve(layer.conv, true); }
    Values operator()(const op::Resample &layer) const
    {
        const Int width = out_.width(), in_width = in_.width();
        return each_output([&](Int c, Int pixel) {
            const std::vector<op::Tap> &ys = layer.y[pixel / width], &xs = layer.x[pixel % width];
            double sum = ys.empty() || xs.empty() ? layer.fill : 0;
            for (const op::Tap &y : ys)
                for (const op::Tap &x : xs)
                    sum += y.weight * x.weight * at(c + y.channel + x.channel, y.index * in_width + x.index);
            return sum;
        });
    }

    Values operator()(const op::Resize &layer) const
    {
        return (*this)(op::Resample{resize_taps(layer, layer.y, in_.height()),
                                    resize_taps(layer, layer.x, in_.width())});
    }

    Values operator()(const op::Pad &pad) const
    {
        return (*this)(op::Resample{pad_taps(pad.mode, pad.y, in_.height()),
                                    pad_taps(pad.mode, pad.x, in_.width()), pad.value});
    }

    Values operator()(const op::FullyConnected & /*unused*/) const { return multiply(floats("Weights")); }

    Values operator()(const op::QuantizedLinear & /*unused*/) const
    {
        if (weights_.empty())
            weights_ = dequantize(network_, node_);
        return multiply(weights_);
    }

    Values operator()(const op::Hadamard &layer) const
    {
        const Int f = layer.factor_size;
        const Int order = std::max(in_.channels(), out_.channels()) / f;
        const std::vector<float> factor = f > 1 ? floats("Factor") : std::vector{1.0F};
        return each_output([&](Int k, Int pixel) {
            double sum = 0;
            for (Int c = 0; c < in_.channels(); c++) {
                const int sign = 1 - std::popcount(static_cast<uint64_t>(k & c & (order - 1))) % 2 * 2;
                sum += at(c, pixel) * sign *
                       factor[layer.transpose ? c / order * f + k / order : k / order * f + c / order];
            }
            return sum / std::sqrt(real(order));
        });
    }

    Values operator()(const op::BatchNorm &norm) const
    {
        const auto means = floats("Means"), variances = floats("Variances");
        const auto scales = floats("Scales"), shifts = floats("Shifts");
        return each_output([&](Int c, Int pixel) {
            return scales[c] * (at(c, pixel) - means[c]) / std::sqrt(double{variances[c]} + norm.epsilon) +
                   shifts[c];
        });
    }

    Values operator()(const op::Scale & /*unused*/) const
    {
        const auto scales = floats("Scales"), shifts = floats("Shifts");
        return each_output([&](Int c, Int pixel) { return scales[c] * at(c, pixel) + shifts[c]; });
    }

    Values operator()(const op::PRelu & /*unused*/) const
    {
        const std::vector<float> slopes = floats("Slopes");
        return each_output(
            [&](Int c, Int pixel) { return at(c, pixel) * (at(c, pixel) > 0 ? 1 : slopes[c]); });
    }

    Values operator()(const op::Activation &layer) const
    {
        return each_output([&](Int c, Int pixel) { return activate(layer, at(c, pixel)); });
    }

    Values operator()(const op::Arithmetic &layer) const
    {
        const Shape &second = network_.graph.input_of(node_, 1).shape;
        return map_indices<double>(out_.sizes, [&](const Index &index) {
            return combine(layer.kind, x_[flat_index(in_.sizes, index)],
                           second_[flat_index(second.sizes, index)]);
        });
    }

    Values operator()(const op::Concat &layer) const
    {
        const Shape &second = network_.graph.input_of(node_, 1).shape;
        return map_indices<double>(out_.sizes, [&](Index index) {
            if (index[layer.axis] < in_.sizes[layer.axis])
                return x_[flat_index(in_.sizes, index)];
            index[layer.axis] -= in_.sizes[layer.axis];
            return second_[flat_index(second.sizes, index)];
        });
    }

    Values operator()(const op::Slice &layer) const
    {
        return slice(x_, in_.sizes, layer.axis, layer.start, layer.count, layer.step);
    }
    Values operator()(const op::Transpose &layer) const { return transpose(x_, in_.sizes, layer.order); }
    Values operator()(const op::Expand & /*unused*/) const { return expand(x_, in_.sizes, out_.sizes); }

    Values operator()(const op::Pooling &pool) const
    {
        const Int height = in_.height(), width = in_.width();
        return map_indices<double>(out_.sizes, [&](const Index &index) {
            double sum = 0, largest = -std::numeric_limits<double>::infinity();
            Int count = 0;
            for (Int i = 0; i < pool.y.size; i++)
                for (Int j = 0; j < pool.x.size; j++) {
                    const Int y = tap_place(pool.y, index[1], i), x = tap_place(pool.x, index[2], j);
                    if (y >= 0 && y < height && x >= 0 && x < width) {
                        sum += at(index[0], y * width + x);
                        largest = std::max(largest, at(index[0], y * width + x));
                        count++;
                    } else if (pool.count_padding && y < height + pool.y.after && x < width + pool.x.after) {
                        count++;
                    }
                }
            return pool.maximum ? largest : sum / real(count);
        });
    }

    Values operator()(const op::Softmax &layer) const
    {
        Values logs; // of the sum of exponentials at each pixel
        for (Int pixel = 0; pixel < pixels_; pixel++) {
            double largest = at(0, pixel), sum = 0;
            for (Int c = 0; c < in_.channels(); c++)
                largest = std::max(largest, at(c, pixel));
            for (Int c = 0; c < in_.channels(); c++)
                sum += std::exp(at(c, pixel) - largest);
            logs.push_back(largest + std::log(sum));
        }
        return each_output([&](Int c, Int pixel) {
            return layer.log ? at(c, pixel) - logs[pixel] : std::exp(at(c, pixel) - logs[pixel]);
        });
    }

    /// Reshape. An Input or a Constant never comes here.
    template <class Unchanged>
    Values operator()(const Unchanged & /*unused*/) const
    {
        return x_;
    }

private:
    double at(Int channel, Int pixel) const { return x_[channel * pixels_ + pixel]; }

    static Int tap_place(const op::Window &w, Int window, Int tap)
    {
        return window * w.stride + tap * w.dilation - w.before;
    }

    /// The range of `count` windows whose tap lies within `size`, where the first one's is at `place`.
    static std::pair<Int, Int> windows_inside(Int place, Int stride, Int count, Int size)
    {
        const auto before = [&](Int edge) {
            return std::min(count, ceil_div(std::max<Int>(edge - place, 0), stride));
        };
        return {before(0), before(size)};
    }

    /// Windows slide over the input of a Conv, and over the output of its transpose.
    Values convolve(const op::Conv &conv, bool transposed) const
    {
        const std::vector<float> biases = floats("Biases"), weights = floats("Weights");
        const Shape &windows = transposed ? in_ : out_, &image = transposed ? out_ : in_;
        const Int rows = windows.height(), columns = windows.width(), height = image.height(),
                  width = image.width();
        const Int group_filters = windows.channels() / conv.groups, depth = image.channels() / conv.groups;
        Values result = each_output([&](Int k, Int) { return biases[k]; });
        auto weight = weights.begin();
        each_index({windows.channels(), depth, conv.y.size, conv.x.size}, [&](const Index &tap) {
            const Int plane = tap[0] / group_filters * depth + tap[1];
            const Int top = tap_place(conv.y, 0, tap[2]), left = tap_place(conv.x, 0, tap[3]);
            const auto [first_row, end_row] = windows_inside(top, conv.y.stride, rows, height);
            const auto [first, end] = windows_inside(left, conv.x.stride, columns, width);
            const Int to_step = transposed ? conv.x.stride : 1, from_step = transposed ? 1 : conv.x.stride;
            const double factor = *weight++;
            for (Int row = first_row; row < end_row && first < end; row++) {
                const Int window = (tap[0] * rows + row) * columns + first;
                const Int place =
                    (plane * height + top + row * conv.y.stride) * width + left + first * conv.x.stride;
                double *to = &result[transposed ? place : window];
                const double *from = &x_[transposed ? window : place];
                for (Int i = 0; i < end - first; i++)
                    to[i * to_step] += factor * from[i * from_step];
            }
        });
        return result;
    }

    std::vector<float> floats(std::string_view suffix) const
    {
        return to_floats(network_.bytes(node_, suffix));
    }

    Values multiply(const std::vector<float> &weights) const
    {
        const std::vector<float> biases = floats("Biases");
        return each_output([&](Int k, Int) {
            return std::inner_product(x_.begin(), x_.end(), weights.begin() + k * in_.elements(),
                                      double{biases[k]});
        });
    }

    template <class Function>
    Values each_output(Function function) const
    {
        Values result;
        for (Int c = 0; c < out_.channels(); c++)
            for (Int pixel = 0, pixels = out_.pixels(); pixel < pixels; pixel++)
                result.push_back(function(c, pixel));
        return result;
    }

    const Weighted &network_;
    const Node &node_;
    std::vector<float> &weights_; ///< decoded once for the whole batch
    const Shape &in_, &out_;
    const Values &x_, &second_;
    Int pixels_ = in_.pixels();
};

} // namespace

Tensors evaluate(const Weighted &network, const Tensors &inputs, Int batch)
{
    const Graph &graph = network.graph;
    std::map<std::string, std::vector<float>> weights;
    Tensors outputs;
    for (Int image = 0; image < batch; image++) {
        std::vector<Values> values;
        for (const Node &node : graph.nodes) {
            if (node.is<op::Input>()) {
                const auto first = inputs.at(node.name).begin() + image * node.shape.elements();
                values.emplace_back(first, first + node.shape.elements());
            } else if (node.is<op::Constant>()) {
                const std::vector<float> given = to_floats(network.bytes(node, "Values"));
                values.emplace_back(given.begin(), given.end());
            } else {
                values.push_back(
                    std::visit(Layer(network, node, values, weights[node.name]), node.operation));
            }
            if (node.is_output)
                outputs[node.name].insert(outputs[node.name].end(), values.back().begin(),
                                          values.back().end());
        }
    }
    return outputs;
}

} // namespace ingot
