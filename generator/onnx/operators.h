#pragma once

#include "onnx/builder.h"

#include <functional>

namespace ingot::onnx_import {

/// One node, as its operator's function sees it. Whatever is amiss is a UserError.
struct Call {
    const FileNode &node;
    std::vector<std::optional<Value>> inputs;
    Builder &builder;
    Int opset;
    bool batched; ///< axis 0 stands for any number of images, so nothing may cross it

    bool has(size_t index) const { return index < inputs.size() && inputs[index]; }
    const Value &operator[](size_t index) const;
    const Value &constant(size_t index) const;

    template <class T>
    std::optional<T> find(const std::string &name) const
    {
        const auto found = node.attributes.find(name);
        if (found == node.attributes.end())
            return std::nullopt;
        if (!std::holds_alternative<T>(found->second))
            fail("the attribute {} has the wrong type", name);
        return std::get<T>(found->second);
    }

    Int integer(const std::string &name, Int fallback) const { return find<Int>(name).value_or(fallback); }
    float real(const std::string &name, float fallback) const { return find<float>(name).value_or(fallback); }
    std::string text(const std::string &name, const char *fallback) const
    {
        return find<std::string>(name).value_or(fallback);
    }

    /// What older opsets have as an attribute, and newer ones as an input. Clamped to 2^40 either way.
    std::optional<std::vector<Int>> integers(const std::string &name, size_t input = SIZE_MAX) const;
    double scalar(const std::string &name, size_t input, double fallback) const;

    /// An axis of `value` counted from 0. `changed` says that the operator works across it.
    Int axis(const Value &value, Int given, bool changed = true) const;
};

struct Operator {
    std::string name;
    /// The attributes that it understands. "name=a|b" also limits the values.
    std::string attributes;
    std::function<std::vector<Value>(const Call &)> convert;
};

/// Adapts a function for an operator with one result.
inline auto single(const std::function<Value(const Call &)> &convert)
{
    return [convert](const Call &call) { return std::vector{convert(call)}; };
}

std::vector<Operator> window_operators();
std::vector<Operator> matrix_operators();
std::vector<Operator> elementwise_operators();
std::vector<Operator> resample_operators();
std::vector<Operator> shape_operators();
std::vector<Operator> constant_operators();

// Operators that others are made of. They fold constants.
Value arithmetic(const Call &call, const std::string &word, const Value &a, const Value &b);
Value transposed(const Call &call, const Value &x, const std::vector<Int> &order);
Value sliced(const Call &call, const Value &x, Int axis, Int start, Int count, Int step);
Value expanded(const Call &call, const Value &x, const Sizes &sizes);

/// Applies a function to broadcast constants.
Value fold(const std::vector<Value> &operands, Type type,
           const std::function<double(const std::vector<double> &)> &function);

inline Value scalar_constant(double value) { return make_constant({}, Type::Float, {value}); }

using Windows = std::array<op::Window, 2>;

std::string padding_keys(const Windows &w);

/// The graph's text for a real number. It has no infinities.
std::string real_text(double value);

/// `values`, `times` times over.
std::vector<double> repeated(const std::vector<double> &values, Int times);

} // namespace ingot::onnx_import
