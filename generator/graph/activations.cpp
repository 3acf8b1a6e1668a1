#include "graph/operations.h"

namespace ingot {

const std::vector<ActivationRow> &activations()
{
    constexpr float most = std::numeric_limits<float>::max();
    static const std::vector<ActivationRow> table = {
        {"ReLU",
         "leaky_relu",
         "`x` if that is positive, and otherwise `x * Param` (default 0)",
         {{"Param", 0}}},
        {"SiLU", "silu", "`x / (1 + exp(-x))`"},
        {"GELU", "gelu", "`x * (1 + erf(x / sqrt(2))) / 2`"},
        {"GELUTanh", "gelu_tanh", "`x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`"},
        {"Sigmoid", "sigmoid", "`1 / (1 + exp(-x))`"},
        {"Tanh", "tanh", "`tanh(x)`"},
        {"Clip",
         "clip",
         "`min(max(x, Min), Max)`; either bound may be left out",
         {{"Min", -most}, {"Max", most}}},
        {"HardSigmoid",
         "hard_sigmoid",
         "`x * Param + Offset` (defaults 0.2 and 0.5), clipped to 0 and 1",
         {{"Param", 0.2F}, {"Offset", 0.5F}}},
        {"HardSwish", "hard_swish", "`x * min(max(x / 6 + 0.5, 0), 1)`"},
        {"Linear", "linear", "`x * Param + Offset` (defaults 1 and 0)", {{"Param", 1}, {"Offset", 0}}},
        {"Exp", "exp", "`exp(x)`"},
        {"Sqrt", "sqrt", "`sqrt(x)`"},
        {"Erf", "erf", "`erf(x)`"},
    };
    return table;
}

} // namespace ingot
