#include "language/keys.h"

#include "support/text.h"

namespace ingot::keys {
namespace {

op::Operation batch_norm(const Statement &s)
{
    const Statement::Value &epsilon = s["Epsilon"];
    if (epsilon.real < 1e-5F)
        fail_at(epsilon.where, "Epsilon is {}, but must be at least 0.00001", epsilon.text);
    return op::BatchNorm{epsilon.real};
}

op::Operation activation(const Statement &s)
{
    const ActivationRow &row = activations()[s.integer("Kind")];
    op::Activation layer{static_cast<op::Activation::Kind>(s.integer("Kind"))};
    for (const char *key : {"Param", "Offset", "Min", "Max"})
        // NN-512's habit of writing Param=0 does no harm.
        if (s.has(key) && find_named(row.arguments, key) == nullptr &&
            !(key == std::string_view("Param") && s[key].real == 0))
            forbid(s, {key}, row.name);
    for (size_t i = 0; i < row.arguments.size(); i++) {
        const std::string &key = row.arguments[i].name;
        (i == 0 ? layer.slope : layer.second) = s.has(key) ? s[key].real : row.arguments[i].fallback;
    }
    return layer;
}

template <op::Arithmetic::Kind kind>
op::Operation arithmetic(const Statement &s)
{
    return op::Arithmetic{kind, s.integer("Broadcast") == 1};
}

std::string activation_doc()
{
    std::string doc = "A function of each element.\n\n| Kind | Result |\n| --- | --- |";
    for (const ActivationRow &row : activations())
        doc += fmt::format("\n| {} | {} |", row.name, row.doc);
    return doc;
}

} // namespace

std::vector<StatementSyntax> elementwise_statements()
{
    using enum op::Arithmetic::Kind;
    const std::vector<KeySyntax> two = {from1, from2, to,
                                        flag("Broadcast", "Let the shapes differ, by NumPy's rules.")};
    return {
        {"BatchNorm",
         "`scale * (x - mean) / sqrt(variance + Epsilon) + shift` for each channel. Parameters: `Means[C]`, "
         "`Scales[C]`, `Shifts[C]`, `Variances[C]`.",
         {from, to, number("Epsilon", "At least 0.00001.", "0.00001")},
         batch_norm},
        {"Scale",
         "`scale * x + shift` for each channel. Parameters: `Scales[C]`, `Shifts[C]`.",
         {from, to},
         plain<op::Scale>},
        {"PRelu",
         "`x` if that is positive, and otherwise `slope * x`. Parameters: `Slopes[C]`.",
         {from, to},
         plain<op::PRelu>},
        {"Activation",
         activation_doc(),
         {from, to, choice("Kind", "The function.", names_of(activations())),
          number("Param", "A slope, of any sign or size.", optional),
          number("Offset", "What is added.", optional), number("Min", "Clip's lower bound.", optional),
          number("Max", "Its upper bound.", optional)},
         activation},
        {"Add", "The sum of two tensors of one shape.", two, arithmetic<Add>},
        {"Sub", "The first tensor less the second.", two, arithmetic<Sub>},
        {"Mul", "The elementwise product.", two, arithmetic<Mul>},
        {"Div", "The first tensor divided by the second.", two, arithmetic<Div>},
        {"Min", "The lesser of each pair of elements.", two, arithmetic<Min>},
        {"Max", "The greater of each pair of elements.", two, arithmetic<Max>},
    };
}

} // namespace ingot::keys
