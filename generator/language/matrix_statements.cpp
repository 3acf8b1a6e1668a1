// Layers that mix all the channels.

#include "language/keys.h"

#include "support/text.h"

namespace ingot::keys {
namespace {

op::Operation fully_connected(const Statement &s) { return op::FullyConnected{s.integer("ToChannels")}; }

op::QuantizedLinear::Activations activations_of(const Statement &s, const Format &format)
{
    using enum op::QuantizedLinear::Activations;
    if (!s.has("Activations"))
        return format.family == Family::Gguf && format.has_codes() ? Int8 : Float;
    const auto chosen = static_cast<op::QuantizedLinear::Activations>(s.integer("Activations"));
    if (chosen == Int8 && !format.has_codes())
        fail_at(s["Activations"].where, "{} weights are not integers, so they cannot take Activations=Int8",
                format.name);
    if (chosen == BFloat16 && format.name != "BF16")
        fail_at(s["Activations"].where, "only BF16 weights take Activations=BFloat16, and these are {}",
                format.name);
    return chosen;
}

op::Operation quantized_linear(const Statement &s)
{
    const Format &format = formats()[s.integer("Format")];
    if (format.family != Family::Gptq)
        forbid(s, {"GroupSize", "Zeros"}, format.name);
    return op::QuantizedLinear{s.integer("ToChannels"), &format, s.optional_integer("GroupSize").value_or(0),
                               s.has("Zeros") && s["Zeros"].text == "V2", activations_of(s, format)};
}

op::Operation hadamard(const Statement &s)
{
    return op::Hadamard{s.optional_integer("ToChannels").value_or(0), s.integer("FactorSize"),
                        s.integer("Transpose") == 1};
}

op::Operation softmax(const Statement &s) { return op::Softmax{s.integer("Log") == 1}; }

} // namespace

std::vector<StatementSyntax> matrix_statements()
{
    return {
        {"FullyConnected",
         "For each of K x 1 x 1 outputs, a dot product with the whole input, plus bias. Parameters: `Biases[K]`, "
         "`Weights[K][C][H][W]`.",
         {from, to, to_channels},
         fully_connected},
        {"QuantizedLinear",
         "FullyConnected with quantized weights, whose parameters hold the upstream bytes unchanged. "
         "[quantized.md](quantized.md) has each format's fields, and what it asks of the sizes.",
         {from, to, to_channels, choice("Format", "The weights' format.", names_of(formats())),
          whole("GroupSize", "GPTQ: inputs that share a scale. Without it, all do.", optional),
          choice("Zeros", "GPTQ: V1, the default, stores each zero less one.", {"V1", "V2"}, optional),
          choice(
              "Activations",
              "Int8 rounds the inputs in blocks, as ggml does, and is the default for GGUF's integer formats. "
              "Float is the default for the others. BFloat16 lets BF16 weights round them as ggml does, where that is faster.",
              {"Int8", "BFloat16", "Float"}, optional)},
         quantized_linear},
        {"Hadamard",
         "Multiplies the channels at each position by the Kronecker product of a matrix F, which acts on the slow "
         "index, and the Sylvester Hadamard matrix of order m divided by `sqrt(m)`. The product's size, "
         "`FactorSize * m`, is the larger of C and ToChannels, and m is a power of two. A shorter input is padded "
         "with zeros, and a shorter output is cut. Parameters: `Factor[FactorSize][FactorSize]`, unless that size "
         "is 1.",
         {from, to, whole("ToChannels", "The number of output channels, if not C.", optional),
          whole("FactorSize", "The order of F.", "1"), flag("Transpose", "Use the transpose of F.")},
         hadamard},
        {"Softmax",
         "Softmax across the channels, at each position separately.",
         {from, to, flag("Log", "Give its natural logarithm.")},
         softmax},
    };
}

} // namespace ingot::keys
