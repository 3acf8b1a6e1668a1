#include "onnx/operators.h"

#include "onnx/spellings.h"

#include <cmath>

namespace ingot::onnx_import {
namespace {

using Numbers = std::vector<double>;

Value activation(const Call &call, const Value &x, const std::string &keys)
{
    if (x.type != Type::Float)
        fail("its input is not float");
    return call.builder.same_shape("Activation", "Kind=" + keys, x);
}

/// A layer with parameters for each index of `axis`. Axes before it become more channels.
// NOLINTBEGIN(performance-unnecessary-value-param): the fields are repeated in place
Value per_channel(const Call &call, const std::string &word, const std::string &keys, const Value &x,
                  Int axis, Fields fields)
// NOLINTEND(performance-unnecessary-value-param)
{
    Builder &builder = call.builder;
    const Int channels = x.span(0, axis + 1);
    LayerId input = builder.stored(x);
    if (builder.layers[input].shape[0] != channels)
        input = builder.shaped(x, {channels, 1, x.span(axis + 1, x.rank())});
    for (auto &[suffix, values] : fields) {
        if (std::ssize(values) != x.sizes[axis] && values.size() != 1)
            fail("it has {} {} for {} channels", values.size(), suffix, x.sizes[axis]);
        values = repeated(values, channels / std::ssize(values));
    }
    return builder.same_shape(word, keys, value_of(input, x.sizes), fields);
}

/// The axis of x along which alone a constant varies, if that is, or can become, the channel axis.
std::optional<Int> channel_axis(const Value &x, const Value &constant)
{
    if (!constant.is_constant() || broadcast(x.sizes, constant.sizes) != x.sizes)
        return std::nullopt;
    for (Int i = 0, axis = x.rank() - constant.rank(); i < constant.rank(); i++, axis++)
        if (constant.sizes[i] == constant.elements() && constant.elements() > 1 &&
            (axis <= 1 || x.span(0, axis) == 1))
            return axis;
    return std::nullopt;
}

double apply(const std::string &word, double a, double b)
{
    if (word == "Min" || word == "Max")
        return word == "Min" ? std::min(a, b) : std::max(a, b);
    return word == "Add" ? a + b : word == "Sub" ? a - b : word == "Mul" ? a * b : a / b;
}

/// A scale that undoes the one before it takes no layer, and neither then does that.
Value along_line(const Call &call, const Value &x, Line line)
{
    std::vector<Layer> &layers = call.builder.layers;
    const Layer &last = layers[x.layer];
    if (last.line && last.line->slope * line.slope == 1 && last.line->offset == 0 && line.offset == 0) {
        // A layer that was only a part of the last node has the value of this one.
        if (Layer &part = layers[last.inputs[0]]; part.name == last.name)
            part.name = call.builder.current_name;
        return value_of(last.inputs[0], x.sizes);
    }
    Value result = activation(
        call, x, fmt::format("Linear Param={} Offset={}", real_text(line.slope), real_text(line.offset)));
    layers[result.layer].line = line;
    return result;
}

/// Arithmetic with a scalar, or with a constant for each channel, has layers that fold and fuse better.
std::optional<Value> with_constant(const Call &call, const std::string &word, const Value &x, const Value &c,
                                   bool c_first)
{
    const std::optional<Int> axis = channel_axis(x, c);
    const auto usable = [&](double v) { return std::isfinite(v) && (word != "Div" || std::abs(v) > 1e-30); };
    if ((!axis && c.elements() != 1) || (word == "Div" && c_first) || !std::ranges::all_of(*c.values, usable))
        return std::nullopt;
    if (word == "Min" || word == "Max")
        return axis ? std::nullopt
                    : std::optional(activation(call, x,
                                               (word == "Min" ? "Clip Max=" : "Clip Min=") +
                                                   real_text(c.values->front())));
    Numbers scales, shifts;
    for (const double v : *c.values) {
        scales.push_back(word == "Mul" ? v : word == "Div" ? 1 / v : word == "Sub" && c_first ? -1 : 1);
        shifts.push_back(word == "Add" || (word == "Sub" && c_first) ? v : word == "Sub" ? -v : 0);
    }
    if (axis)
        return per_channel(call, "Scale", "", x, *axis, {{"Scales", scales}, {"Shifts", shifts}});
    return along_line(call, x, {scales[0], shifts[0]});
}

std::optional<Value> self_gated(const Call &call, const Value &x, const Value &gate)
{
    const std::optional<Spelling> found =
        x.sizes == gate.sizes ? find_spelling(call.builder.layers, x.layer, gate.layer) : std::nullopt;
    if (!found || !(std::abs(found->scale) < 1e30))
        return std::nullopt;
    const Value result = activation(call, value_of(found->input, x.sizes), found->kind);
    return found->scale == 1 ? result : along_line(call, result, {found->scale});
}

Value variadic(const Call &call, const std::string &word)
{
    Value result = call[0];
    for (size_t i = 1; i < call.inputs.size(); i++)
        result = arithmetic(call, word, result, call[i]);
    return result;
}

Value batch_norm(const Call &call)
{
    const Int axis = call.axis(call[0], 1);
    const float epsilon = call.real("epsilon", 1e-5F);
    const Value &scales = call.constant(1), &shifts = call.constant(2), &means = call.constant(3),
                &variances = call.constant(4);
    if (epsilon >= 1e-5F)
        return per_channel(call, "BatchNorm", "Epsilon=" + real_text(epsilon), call[0], axis,
                           {{"Scales", *scales.values},
                            {"Shifts", *shifts.values},
                            {"Means", *means.values},
                            {"Variances", *variances.values}});
    const Value scale = fold({scales, variances}, Type::Float,
                             [&](const Numbers &x) { return x[0] / std::sqrt(x[1] + epsilon); });
    const Value shift =
        fold({shifts, means, scale}, Type::Float, [](const Numbers &x) { return x[0] - x[1] * x[2]; });
    return per_channel(call, "Scale", "", call[0], axis,
                       {{"Scales", *scale.values}, {"Shifts", *shift.values}});
}

Value prelu(const Call &call)
{
    const Value &x = call[0], &slope = call[1];
    if (slope.is_constant() && slope.elements() == 1)
        return activation(call, x, "ReLU Param=" + real_text(slope.values->front()));
    if (const std::optional<Int> axis = channel_axis(x, slope))
        return per_channel(call, "PRelu", "", x, *axis, {{"Slopes", *slope.values}});
    return arithmetic(call, "Add", activation(call, x, "ReLU"),
                      arithmetic(call, "Mul", activation(call, x, "Clip Max=0"), slope));
}

Value clip(const Call &call)
{
    Value x = call[0];
    if (x.is_constant() || (call.has(1) && !call[1].is_constant()) ||
        (call.has(2) && !call[2].is_constant())) {
        x = arithmetic(call, "Max", x, call.has(1) ? call[1] : scalar_constant(call.real("min", -INFINITY)));
        return arithmetic(call, "Min", x,
                          call.has(2) ? call[2] : scalar_constant(call.real("max", INFINITY)));
    }
    return activation(call, x,
                      fmt::format("Clip Min={} Max={}", real_text(call.scalar("min", 1, -HUGE_VAL)),
                                  real_text(call.scalar("max", 2, HUGE_VAL))));
}

Value swish(const Call &call)
{
    const float alpha = call.real("alpha", 1);
    const Value scaled = alpha == 1 ? call[0] : arithmetic(call, "Mul", call[0], scalar_constant(alpha));
    return arithmetic(call, "Mul", call[0], activation(call, scaled, "Sigmoid"));
}

Value dropout(const Call &call)
{
    if (call.scalar("", 2, 0) != 0 && call.scalar("ratio", 1, 0.5) != 0)
        fail("it is in training mode");
    return call[0];
}

Operator binary(const char *name, const char *word)
{
    return {name, "", single([word](const Call &call) { return variadic(call, word); })};
}

/// `exact` lets shape arithmetic go through it.
Operator unary(const char *name, const char *keys, double (*exact)(const Numbers &) = nullptr)
{
    return {name, "", single([=](const Call &call) {
                return exact != nullptr && call[0].is_constant() ? fold({call[0]}, call[0].type, exact)
                                                                 : activation(call, call[0], keys);
            })};
}

} // namespace

Value arithmetic(const Call &call, const std::string &word, const Value &a, const Value &b)
{
    if (a.is_constant() && b.is_constant())
        return fold({a, b}, a.type, [&](const Numbers &x) { return apply(word, x[0], x[1]); });
    const std::optional<Sizes> sizes = broadcast(a.sizes, b.sizes);
    if (!sizes)
        fail("[{}] and [{}] do not broadcast", fmt::join(a.sizes, ", "), fmt::join(b.sizes, ", "));
    for (const auto &[x, other] : {std::pair{&a, &b}, {&b, &a}}) {
        if (x->is_constant())
            continue;
        if (call.batched && x->rank() != std::ssize(*sizes))
            call.axis(*x, 0);
        const std::optional<Value> special = other->is_constant()
                                                 ? with_constant(call, word, *x, *other, x == &b)
                                             : word == "Mul" ? self_gated(call, *x, *other)
                                                             : std::nullopt;
        if (special)
            return special->reshaped(*sizes);
    }

    Builder &builder = call.builder;
    if (a.elements() == product(*sizes) && b.elements() == a.elements()) {
        const Sizes shape = builder.layers[a.is_constant() ? b.layer : a.layer].shape;
        return value_of(builder.add(word, "", {builder.shaped(a, shape), builder.shaped(b, shape)}, shape),
                        *sizes);
    }
    const Sizes shape = natural(*sizes);
    const auto operand = [&](const Value &x) {
        Sizes padded(shape.size(), 1);
        std::copy_n(x.sizes.rbegin(), std::min(x.sizes.size(), padded.size()), padded.rbegin());
        return builder.shaped(x, padded);
    };
    return value_of(builder.add(word, "Broadcast=Yes", {operand(a), operand(b)}, shape), *sizes);
}

std::vector<Operator> elementwise_operators()
{
    return {
        binary("Add", "Add"),
        binary("Sub", "Sub"),
        binary("Mul", "Mul"),
        binary("Div", "Div"),
        binary("Min", "Min"),
        binary("Max", "Max"),
        binary("Sum", "Add"),
        {"Mean", "", single([](const Call &call) {
             return arithmetic(call, "Div", variadic(call, "Add"),
                               scalar_constant(real(std::ssize(call.inputs))));
         })},
        unary("Relu", "ReLU"),
        unary("Sigmoid", "Sigmoid"),
        unary("Tanh", "Tanh"),
        unary("HardSwish", "HardSwish"),
        unary("Exp", "Exp"),
        unary("Erf", "Erf"),
        unary("Sqrt", "Sqrt", [](const Numbers &x) { return std::sqrt(x[0]); }),
        unary("Abs", "ReLU Param=-1", [](const Numbers &x) { return std::abs(x[0]); }),
        unary("Neg", "Linear Param=-1", [](const Numbers &x) { return -x[0]; }),
        {"LeakyRelu", "alpha", single([](const Call &call) {
             return activation(call, call[0], "ReLU Param=" + real_text(call.real("alpha", 0.01F)));
         })},
        {"HardSigmoid", "alpha beta", single([](const Call &call) {
             return activation(call, call[0],
                               fmt::format("HardSigmoid Param={} Offset={}",
                                           real_text(call.real("alpha", 0.2F)),
                                           real_text(call.real("beta", 0.5F))));
         })},
        {"Gelu", "approximate=none|tanh", single([](const Call &call) {
             return activation(call, call[0],
                               call.text("approximate", "none") == "tanh" ? "GELUTanh" : "GELU");
         })},
        {"Swish", "alpha", single(swish)},
        {"Clip", "min max", single(clip)},
        {"PRelu", "", single(prelu)},
        // Momentum and seed matter only in training.
        {"BatchNormalization", "epsilon momentum spatial=1 training_mode=0", single(batch_norm)},
        {"Dropout", "ratio seed", single(dropout)},
        {"Identity", "", single([](const Call &call) { return call[0]; })},
    };
}

} // namespace ingot::onnx_import
