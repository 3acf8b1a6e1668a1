#include "onnx/spellings.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>

namespace ingot::onnx_import {
namespace {

/// Lowest power first.
using Cubic = std::array<double, 4>;

constexpr int most_spelled_layers = 5; // on a path

/// The activation is x * (function(argument(x)) + offset) / gain.
struct SpellingRow {
    std::string kind, function_keys;
    Cubic argument;
    double offset, gain;
};

const std::vector<SpellingRow> &spelling_rows()
{
    constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    static const std::vector<SpellingRow> table = {
        {"SiLU", "Kind=Sigmoid", {0, 1}, 0, 1},
        {"HardSwish", fmt::format("Kind=HardSigmoid Param={} Offset=0.5", 1 / 6.F), {0, 1}, 0, 1},
        {"GELU", "Kind=Erf", {0, 1 / std::numbers::sqrt2}, 1, 2},
        {"GELUTanh", "Kind=Tanh", {0, slope, 0, 0.044715 * slope}, 1, 2},
    };
    return table;
}

std::optional<Cubic> cubic_product(const Cubic &a, const Cubic &b)
{
    Cubic product{};
    for (size_t i = 0; i < a.size(); i++)
        for (size_t k = 0; k < b.size(); k++)
            if (i + k < product.size())
                product[i + k] += a[i] * b[k];
            else if (a[i] * b[k] != 0)
                return std::nullopt;
    return product;
}

/// The layer as a polynomial in x, if it is one.
std::optional<Cubic> as_cubic(const std::vector<Layer> &layers, LayerId id, LayerId x, int depth = 0)
{
    const Layer &layer = layers[id];
    if (id == x)
        return Cubic{0, 1};
    const bool combines = (layer.word == "Add" || layer.word == "Mul") && layer.keys.empty();
    if (depth == most_spelled_layers || !(layer.line || combines))
        return std::nullopt;
    std::optional<Cubic> a = as_cubic(layers, layer.inputs[0], x, depth + 1);
    const std::optional<Cubic> b =
        layer.line ? Cubic{layer.line->slope} : as_cubic(layers, layer.inputs[1], x, depth + 1);
    if (!a || !b)
        return std::nullopt;
    if (layer.word == "Add")
        std::ranges::transform(*a, *b, a->begin(), std::plus());
    else
        a = cubic_product(*a, *b);
    if (a && layer.line)
        (*a)[0] += layer.line->offset;
    return a;
}

/// Models hold their constants as floats.
bool is_about(const std::optional<Cubic> &found, const Cubic &wanted)
{
    return found && std::ranges::equal(*found, wanted, [](double a, double b) {
               return std::abs(a - b) <= 1e-6 * std::abs(b);
           });
}

} // namespace

std::optional<Spelling> find_spelling(const std::vector<Layer> &layers, LayerId factor, LayerId gate)
{
    LayerId function = gate;
    for (int i = 0; i < most_spelled_layers && layers[function].line; i++)
        function = layers[function].inputs[0];
    const auto row = std::ranges::find(spelling_rows(), layers[function].keys, &SpellingRow::function_keys);
    const std::optional<Cubic> outer = as_cubic(layers, gate, function);
    if (row == spelling_rows().end() || !outer || !is_about(outer, {row->offset * (*outer)[1], (*outer)[1]}))
        return std::nullopt;

    const LayerId argument = layers[function].inputs[0];
    const double scale = row->gain * (*outer)[1];
    if (is_about(as_cubic(layers, argument, factor), row->argument))
        return Spelling{row->kind, factor, scale};
    const std::optional<Line> &line = layers[factor].line;
    if (line && line->offset == 0 &&
        is_about(as_cubic(layers, argument, layers[factor].inputs[0]), row->argument))
        return Spelling{row->kind, layers[factor].inputs[0], scale * line->slope};
    return std::nullopt;
}

} // namespace ingot::onnx_import
