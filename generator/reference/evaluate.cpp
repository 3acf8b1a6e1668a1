#include "reference/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace ingot {
namespace {

using Values = std::vector<double>;

/// Computes one image of one node.
class Layer {
public:
    Layer(const Weighted &network, const Node &node, const std::vector<Values> &values,
          std::vector<float> &weights)
        : network_(network), node_(node), weights_(weights), in_(network.graph.input_of(node).shape),
          out_(node.shape), x_(values[node.inputs.front()]), second_(values[node.inputs.back()])
    {
    }

    Values operator()(const op::Input & /*unused*/) const { return {}; }

    Values operator()(const op::Conv &conv) const
    {
        const std::vector<float> biases = floats("Biases");
        const std::vector<float> weights = floats("Weights");
        const Int inputs = in_.channels() / conv.groups;
        return each_output([&](Int k, Int pixel) {
            double sum = biases[k];
            for (Int c = 0; c < inputs; c++)
                each_tap(conv.y, conv.x, k / (conv.channels / conv.groups) * inputs + c, pixel,
                         [&](Int tap, double x) {
                             sum += x * weights[(k * inputs + c) * conv.y.size * conv.x.size + tap];
                         });
            return sum;
        });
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

    Values operator()(const op::Activation &activation) const
    {
        return each_output([&](Int c, Int pixel) {
            const double x = at(c, pixel);
            if (activation.kind == op::Activation::Kind::SiLU)
                return x / (1 + std::exp(-x));
            if (activation.kind == op::Activation::Kind::GELU)
                return x * (1 + std::erf(x / std::sqrt(2.0))) / 2;
            return x > 0 ? x : x * activation.slope;
        });
    }

    Values operator()(const op::Arithmetic &arithmetic) const
    {
        return each_output([&](Int c, Int pixel) {
            const double other = second_[c * in_.pixels() + pixel];
            return arithmetic.kind == op::Arithmetic::Kind::Add ? at(c, pixel) + other : at(c, pixel) * other;
        });
    }

    Values operator()(const op::Concat & /*unused*/) const
    {
        Values both = x_;
        both.insert(both.end(), second_.begin(), second_.end());
        return both;
    }

    Values operator()(const op::Pooling &pool) const
    {
        return each_output([&](Int c, Int pixel) {
            Values window;
            each_tap(pool.y, pool.x, c, pixel, [&](Int, double x) { window.push_back(x); });
            return pool.maximum
                       ? std::ranges::max(window)
                       : std::accumulate(window.begin(), window.end(), 0.0) / real(std::ssize(window));
        });
    }

    Values operator()(const op::Softmax & /*unused*/) const
    {
        return each_output([&](Int c, Int pixel) {
            double sum = 0;
            for (Int other = 0; other < in_.channels(); other++)
                sum += std::exp(at(other, pixel) - at(c, pixel));
            return 1 / sum;
        });
    }

private:
    double at(Int channel, Int pixel) const { return x_[channel * in_.pixels() + pixel]; }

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

    /// Visits the inputs under an output's window that are not padding.
    template <class Function>
    void each_tap(const op::Window &wy, const op::Window &wx, Int channel, Int pixel, Function visit) const
    {
        const Int height = in_.height(), width = in_.width();
        for (Int i = 0; i < wy.size; i++)
            for (Int j = 0; j < wx.size; j++) {
                const Int y = pixel / out_.width() * wy.stride + i * wy.dilation - wy.before;
                const Int x = pixel % out_.width() * wx.stride + j * wx.dilation - wx.before;
                if (y >= 0 && y < height && x >= 0 && x < width)
                    visit(i * wx.size + j, x_[(channel * height + y) * width + x]);
            }
    }

    const Weighted &network_;
    const Node &node_;
    std::vector<float> &weights_; ///< decoded once for the whole batch
    const Shape &in_, &out_;
    const Values &x_, &second_;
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
                continue;
            }
            values.push_back(std::visit(Layer(network, node, values, weights[node.name]), node.operation));
            if (node.is_output)
                outputs[node.name].insert(outputs[node.name].end(), values.back().begin(),
                                          values.back().end());
        }
    }
    return outputs;
}

} // namespace ingot
