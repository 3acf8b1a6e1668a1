#include "onnx/operators.h"

#include <cmath>

namespace ingot::onnx_import {

const Value &Call::operator[](size_t index) const
{
    if (!has(index))
        fail("input {} is missing", index);
    return *inputs[index];
}

const Value &Call::constant(size_t index) const
{
    if (!(*this)[index].is_constant())
        fail("input {} must be a constant", index);
    return *inputs[index];
}

std::optional<std::vector<Int>> Call::integers(const std::string &name, size_t input) const
{
    constexpr Int most = Int{1} << 40;
    std::optional<std::vector<Int>> numbers = find<std::vector<Int>>(name);
    if (has(input)) {
        numbers.emplace();
        for (const double value : *constant(input).values)
            numbers->push_back(static_cast<Int>(std::fmax(std::fmin(value, most), -most)));
    }
    if (numbers)
        for (Int &number : *numbers)
            number = std::clamp(number, -most, most);
    return numbers;
}

double Call::scalar(const std::string &name, size_t input, double fallback) const
{
    if (has(input))
        return constant(input).reshaped({}).values->front();
    return node.attributes.contains(name) ? real(name, 0) : fallback;
}

Int Call::axis(const Value &value, Int given, bool changed) const
{
    if (given < -value.rank() || given >= value.rank())
        fail("axis {} is out of range for a tensor of rank {}", given, value.rank());
    given += given < 0 ? value.rank() : 0;
    if (given == 0 && changed && batched && !value.is_constant())
        fail(
            "it works across the batch axis, so images cannot run apart; give the batch a size with --shape");
    return given;
}

Value fold(const std::vector<Value> &operands, Type type,
           const std::function<double(const std::vector<double> &)> &function)
{
    Sizes sizes;
    for (const Value &operand : operands) {
        const std::optional<Sizes> both = broadcast(sizes, operand.sizes);
        if (!both)
            fail("[{}] and [{}] do not broadcast", fmt::join(sizes, ", "), fmt::join(operand.sizes, ", "));
        sizes = *both;
    }
    std::vector<double> arguments(operands.size());
    Value result =
        make_constant(sizes, type, map_indices<double>(checked_constant(sizes), [&](const Index &index) {
                          for (size_t i = 0; i < operands.size(); i++)
                              arguments[i] = (*operands[i].values)[flat_index(operands[i].sizes, index)];
                          return function(arguments);
                      }));
    result.data_type = operands.back().data_type;
    return result;
}

std::string real_text(double value)
{
    constexpr double most = std::numeric_limits<float>::max();
    if (std::isnan(value))
        fail("a number in it is not a number");
    return fmt::format("{}", static_cast<float>(std::clamp(value, -most, most)));
}

std::vector<double> repeated(const std::vector<double> &values, Int times)
{
    return expand(values, {std::ssize(values)}, checked_constant({times, std::ssize(values)}));
}

} // namespace ingot::onnx_import
