// Operators that ingot takes only where it can compute them at import: mostly arithmetic on shapes.

#include "onnx/operators.h"

#include <cmath>

namespace ingot::onnx_import {
namespace {

using Numbers = std::vector<double>;

template <class Element>
Value vector_constant(const std::vector<Element> &values, Type type)
{
    return make_constant({std::ssize(values)}, type, {values.begin(), values.end()});
}

Value constant(const Call &call)
{
    if (const auto array = call.find<Array>("value"))
        return {*array};
    if (const auto values = call.find<std::vector<Int>>("value_ints"))
        return vector_constant(*values, Type::Integer);
    if (const auto values = call.find<std::vector<float>>("value_floats"))
        return vector_constant(*values, Type::Float);
    if (const auto value = call.find<Int>("value_int"))
        return make_constant({}, Type::Integer, {real(*value)});
    return scalar_constant(call.real("value_float", 0));
}

Value shape(const Call &call)
{
    const Value &x = call[0];
    const auto bound = [&](Int given) {
        return std::clamp(given < 0 ? given + x.rank() : given, Int{0}, x.rank());
    };
    const Int start = bound(call.integer("start", 0)),
              end = std::max(start, bound(call.integer("end", x.rank())));
    return vector_constant(Sizes(x.sizes.begin() + start, x.sizes.begin() + end), Type::Integer);
}

Value constant_of_shape(const Call &call)
{
    const Value value{call.find<Array>("value").value_or(scalar_constant(0))};
    if (!value.is_constant())
        fail("its value has an unsupported type");
    return expanded(call, value.reshaped({}), call.integers("", 0).value_or(Sizes{}));
}

Value range(const Call &call)
{
    const double start = call.scalar("", 0, 0), delta = call.scalar("", 2, 1);
    const double count =
        std::fmin(std::fmax(std::ceil((call.scalar("", 1, 0) - start) / delta), 0), most_elements + 1);
    const Sizes sizes = {static_cast<Int>(count)};
    return make_constant(sizes, call[0].type,
                         map_indices<double>(checked_constant(sizes),
                                             [&](const Index &i) { return start + real(i[0]) * delta; }));
}

constexpr Int float32 = 1, boolean = 9, float16 = 10; // data types

/// Tensors stay float32 through a cast to float16, which is at least as exact.
Value cast(const Call &call)
{
    const Int to =
        call.has(1) && call[1].type == Type::Integer ? call[1].data_type : call.integer("to", float32);
    const Type type = call.has(1) ? call[1].type : type_of(to);
    if (!call[0].is_constant() && type == Type::Float && (to == float32 || to == float16))
        return call[0];
    if (!call[0].is_constant() || type == Type::Other)
        fail("tensors can only be float32");
    // Narrow integers wrap. These are their least values and their counts.
    static const std::map<Int, std::pair<double, double>> narrow = {
        {2, {0, 256}}, {3, {-128, 256}}, {5, {-32768, 65536}}};
    const auto range = narrow.find(to);
    Value result = fold({call[0]}, type, [&](const Numbers &x) {
        if (range == narrow.end())
            return to == boolean ? (x[0] != 0 ? 1 : 0) : x[0];
        const auto [least, count] = range->second;
        return std::trunc(x[0]) - count * std::floor((std::trunc(x[0]) - least) / count);
    });
    result.data_type = to;
    return result;
}

Value modulo(const Call &call)
{
    const bool like_divisor = call.integer("fmod", 0) == 0;
    return fold({call.constant(0), call.constant(1)}, call[0].type, [&](const Numbers &x) {
        const double rest = std::fmod(x[0], x[1]);
        return like_divisor && rest != 0 && (rest < 0) != (x[1] < 0) ? rest + x[1] : rest;
    });
}

/// The result has the type of the last input, or is a truth value.
Operator folded(const char *name, size_t inputs, bool truth, double (*function)(const Numbers &))
{
    return {name, "", single([=](const Call &call) {
                std::vector<Value> operands;
                for (size_t i = 0; i < inputs; i++)
                    operands.push_back(call.constant(i));
                Value result = fold(operands, truth ? Type::Integer : operands.back().type, function);
                if (truth)
                    result.data_type = boolean;
                return result;
            })};
}

} // namespace

std::vector<Operator> constant_operators()
{
    return {
        {"Constant", "value value_int value_ints value_float value_floats", single(constant)},
        {"Shape", "start end", single(shape)},
        {"Size", "", single([](const Call &call) {
             return make_constant({}, Type::Integer, {real(call[0].elements())});
         })},
        {"ConstantOfShape", "value", single(constant_of_shape)},
        {"Range", "stash_type", single(range)},
        // The other attributes concern 8-bit floats, which are refused.
        {"Cast", "to saturate round_mode", single(cast)},
        {"CastLike", "saturate round_mode", single(cast)},
        {"Mod", "fmod", single(modulo)},
        folded("Floor", 1, false, [](const Numbers &x) { return std::floor(x[0]); }),
        folded("Ceil", 1, false, [](const Numbers &x) { return std::ceil(x[0]); }),
        folded("Not", 1, true, [](const Numbers &x) -> double { return x[0] == 0 ? 1 : 0; }),
        folded("Equal", 2, true, [](const Numbers &x) -> double { return x[0] == x[1] ? 1 : 0; }),
        folded("Less", 2, true, [](const Numbers &x) -> double { return x[0] < x[1] ? 1 : 0; }),
        folded("Greater", 2, true, [](const Numbers &x) -> double { return x[0] > x[1] ? 1 : 0; }),
        folded("Where", 3, false, [](const Numbers &x) { return x[0] != 0 ? x[1] : x[2]; }),
    };
}

} // namespace ingot::onnx_import
