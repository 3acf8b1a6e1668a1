#pragma once

#include "import/model.h"
#include "onnx/file.h"

namespace ingot::onnx_import {

/// An index into the builder's layers.
using LayerId = size_t;

/// An ONNX tensor: a constant, or the elements of a layer in the same order. The layer may have
/// another shape, so reshaping costs nothing until an operator needs a particular one.
struct Value : Array {
    LayerId layer = 0;

    bool is_constant() const { return values != nullptr; }
    Int rank() const { return std::ssize(sizes); }
    Int elements() const { return product(sizes); }

    /// The product of the sizes from axis `first` up to `end`.
    Int span(Int first, Int end) const { return product({sizes.begin() + first, sizes.begin() + end}); }
    Value reshaped(Sizes new_sizes) const;
};

Value make_constant(Sizes sizes, Type type, std::vector<double> values);

/// Refuses sizes that no constant may have.
const Sizes &checked_constant(const Sizes &sizes);

/// The graph's shape for an ONNX shape: without a leading axis of size 1.
Sizes natural(const Sizes &sizes);

using Fields = std::map<std::string, std::vector<double>>;

struct Line {
    double slope = 1, offset = 0;
};

struct Layer {
    std::string word, keys;
    std::vector<LayerId> inputs;
    Sizes shape;
    std::map<std::string, std::string> fields; ///< by suffix
    std::string name;                          ///< in the model
    Sizes zeros;              ///< of a Pad that a Conv can take over: top, left, bottom, right
    std::optional<Line> line; ///< of arithmetic with a scalar
};

/// Collects statements. Those that no output needs are dropped at the end.
class Builder {
public:
    LayerId add(std::string word, std::string keys, std::vector<LayerId> inputs, Sizes shape,
                const Fields &fields = {});

    /// A layer with the value's elements in this shape.
    LayerId shaped(const Value &value, const Sizes &shape);

    /// The same in whatever shape it has.
    LayerId stored(const Value &value)
    {
        return shaped(value, value.is_constant() ? natural(value.sizes) : layers[value.layer].shape);
    }

    /// A layer that has the shape of its input.
    Value same_shape(std::string word, std::string keys, const Value &x, const Fields &fields = {});

    /// A layer for the value, and its axis that corresponds to `axis`: the channels, if that is possible.
    std::pair<LayerId, Int> along(const Value &value, Int axis);

    void mark_output(const std::string &name, const Value &value);
    Model finish(const std::string &prefix, std::optional<Int> max_batch, std::string_view origin);

    std::vector<Layer> layers;
    std::string current_name;                 ///< for the layers that are added next
    std::map<LayerId, ModelTensor> arguments; ///< Inputs and Outputs
    std::map<std::string, LayerId> tensors;   ///< that have the elements of the model's tensors

private:
    std::map<std::pair<std::string, std::vector<LayerId>>, LayerId> known_; ///< layers with no parameters
};

inline Value value_of(LayerId layer, Sizes sizes) { return {{std::move(sizes)}, layer}; }

} // namespace ingot::onnx_import
