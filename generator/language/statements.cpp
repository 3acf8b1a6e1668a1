#include "language/syntax.h"

#include "graph/limits.h"
#include "support/text.h"
#include "target.h"

namespace ingot {
namespace {

using Fallback = std::optional<std::string>;
const Fallback required = std::nullopt;
const Fallback optional = "";

KeySyntax whole(std::string name, std::string doc, Fallback fallback = required, Int least = 1,
                Int most = limits::integer)
{
    return {std::move(name), ValueType::Integer, std::move(doc), std::move(fallback), least, most};
}

KeySyntax choice(std::string name, std::string doc, std::vector<std::string> choices,
                 Fallback fallback = required)
{
    return {std::move(name),   ValueType::Choice, std::move(doc), std::move(fallback), 0, 0,
            std::move(choices)};
}

const KeySyntax from{"FromTensor", ValueType::Tensor, "The tensor to read."};
const KeySyntax from1{"FromTensor1", ValueType::Tensor, "The first tensor to read."};
const KeySyntax from2{"FromTensor2", ValueType::Tensor, "The second, which may be the same."};
const KeySyntax to{"ToTensor", ValueType::Name, "The tensor to write."};
const KeySyntax to_channels = whole("ToChannels", "The number of output channels, K.");
const KeySyntax padding_h = whole("PaddingH", "Rows added above and below.", "0", 0);
const KeySyntax padding_w = whole("PaddingW", "Columns added left and right.", "0", 0);

op::Operation input(const Statement &s)
{
    return op::Input{{{s.integer("Channels"), s.integer("Height"), s.integer("Width")}}};
}

op::Operation conv(const Statement &s)
{
    const auto window = [&](const std::string &axis) {
        const Int padding = s.integer("Padding" + axis);
        return op::Window{s.integer("Filter" + axis), s.integer("Stride" + axis),
                          s.integer("Dilation" + axis), padding, padding};
    };
    return op::Conv{s.integer("ToChannels"), window("H"), window("W"), s.integer("Groups")};
}

op::Operation fully_connected(const Statement &s) { return op::FullyConnected{s.integer("ToChannels")}; }

op::Operation quantized_linear(const Statement &s)
{
    const Format &format = formats()[s.integer("Format")];
    for (const char *key : {"GroupSize", "Zeros"})
        if (s.has(key) && format.family != Family::Gptq)
            fail_at(s[key].where, "{} is for the GPTQ formats, not for {}", key, format.name);
    const bool int8 = s.has("Activations") ? s["Activations"].text == "Int8"
                                           : format.family == Family::Gguf && format.has_codes();
    if (int8 && !format.has_codes())
        fail_at(s["Activations"].where, "{} weights are not integers, so they take only Activations=Float",
                format.name);
    return op::QuantizedLinear{s.integer("ToChannels"), &format, s.optional_integer("GroupSize").value_or(0),
                               s.has("Zeros") && s["Zeros"].text == "V2", int8};
}

op::Operation hadamard(const Statement &s)
{
    return op::Hadamard{s.optional_integer("ToChannels").value_or(0), s.integer("FactorSize"),
                        s["Transpose"].text == "Yes"};
}

op::Operation batch_norm(const Statement &s)
{
    const Statement::Value &epsilon = s["Epsilon"];
    if (epsilon.real < 1e-5F)
        fail_at(epsilon.where, "Epsilon is {}, but must be at least 0.00001", epsilon.text);
    return op::BatchNorm{epsilon.real};
}

op::Operation activation(const Statement &s)
{
    const auto kind = static_cast<op::Activation::Kind>(s.integer("Kind"));
    if (kind != op::Activation::Kind::ReLU && s["Param"].real != 0)
        fail_at(s["Param"].where, "{} takes no Param", s["Kind"].text);
    return op::Activation{kind, s["Param"].real};
}

op::Operation pooling(const Statement &s)
{
    const std::string &kind = s["Kind"].text;
    const Int size = kind.ends_with("3x3Stride2") ? 3 : 2;
    const auto window = [&](const std::string &axis) {
        const Int padding = s.integer("Padding" + axis);
        return op::Window{size, 2, 1, padding, padding};
    };
    return op::Pooling{kind.starts_with("Max"), kind.ends_with("Global"), window("H"), window("W")};
}

template <class Operation>
op::Operation plain(const Statement & /*unused*/)
{
    return Operation{};
}

template <op::Arithmetic::Kind kind>
op::Operation arithmetic(const Statement & /*unused*/)
{
    return op::Arithmetic{kind};
}

} // namespace

const std::vector<StatementSyntax> &language()
{
    static const std::vector<StatementSyntax> statements = {
        {"Config",
         "Settings for the whole graph, which has exactly one Config. Cache sizes are bytes, with an "
         "optional k, kb, kib, m, mb or mib in any letter case, all powers of 1024. They guide tiling, and default to "
         "those of a typical CPU of the platform.",
         {{"Prefix", ValueType::Name, "Begins the name of each emitted file and public symbol."},
          choice("Platform", "The instructions to use; `--platform` overrides it.", platform_names(),
                 "avx512"),
          {"L1DataCachePerThread", ValueType::Bytes, "One thread's share of the L1 data cache.", optional},
          {"L2CachePerThreadExL1", ValueType::Bytes, "Its share of L2, less what L1 holds too.", optional},
          {"L3CachePerThreadExL1L2", ValueType::Bytes, "Its share of L3, less what L1 and L2 hold too.",
           optional},
          whole("MaxBatch", "Adds EngineInferenceBatch, with memory for this many images at once.", optional,
                1, limits::batch)}},
        {"Input",
         "An argument that inference reads and never writes.",
         {to, whole("Channels", "C."), whole("Height", "H.", "1"), whole("Width", "W.", "1")},
         input},
        {"Output",
         "An argument that inference fills. Layers may read the same tensor; it cannot be an Input.",
         {from}},
        {"Conv",
         "Cross-correlation plus bias, over a zero-padded input. The output's height is "
         "`(H + 2*PaddingH - (FilterH - 1)*DilationH - 1) / StrideH + 1`, rounded down, and its width "
         "likewise. Parameters: `Biases[K]`, `Weights[K][C/Groups][FilterH][FilterW]`.",
         {from, to, to_channels, whole("FilterH", "The filter's height."), whole("FilterW", "Its width."),
          whole("StrideH", "Rows between outputs.", "1"), whole("StrideW", "Columns between outputs.", "1"),
          padding_h, padding_w, whole("DilationH", "Rows between taps.", "1"),
          whole("DilationW", "Columns between taps.", "1"),
          whole("Groups", "Independent groups of channels. It divides both C and K.", "1")},
         conv},
        {"FullyConnected",
         "For each of K x 1 x 1 outputs, a dot product with the whole input, plus bias. "
         "Parameters: `Biases[K]`, `Weights[K][C][H][W]`.",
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
              "Float is the default for the others.",
              {"Int8", "Float"}, optional)},
         quantized_linear},
        {"Hadamard",
         "Multiplies the channels at each position by the Kronecker product of a matrix F, which acts on the slow "
         "index, and the Sylvester Hadamard matrix of order m divided by `sqrt(m)`. The product's size, "
         "`FactorSize * m`, is the larger of C and ToChannels, and m is a power of two. A shorter input is padded "
         "with zeros, and a shorter output is cut. Parameters: `Factor[FactorSize][FactorSize]`, unless that size is 1.",
         {from, to, whole("ToChannels", "The number of output channels, if not C.", optional),
          whole("FactorSize", "The order of F.", "1"),
          choice("Transpose", "Whether to use the transpose of F.", {"No", "Yes"}, "No")},
         hadamard},
        {"BatchNorm",
         "`scale * (x - mean) / sqrt(variance + Epsilon) + shift` for each channel. "
         "Parameters: `Means[C]`, `Scales[C]`, `Shifts[C]`, `Variances[C]`.",
         {from, to, {"Epsilon", ValueType::Real, "At least 0.00001.", "0.00001"}},
         batch_norm},
        {"Scale",
         "`scale * x + shift` for each channel. Parameters: `Scales[C]`, `Shifts[C]`.",
         {from, to},
         plain<op::Scale>},
        {"Activation",
         "A function of each element. ReLU is `x` if that is positive, and otherwise `x * Param`. SiLU is "
         "`x / (1 + exp(-x))`. GELU is `x * (1 + erf(x / sqrt(2))) / 2`.",
         {from,
          to,
          choice("Kind", "The function.", {"ReLU", "SiLU", "GELU"}),
          {"Param", ValueType::Real, "ReLU's slope below zero; it may be negative or above 1.", "0"}},
         activation},
        {"Add",
         "The sum of two tensors of one shape.",
         {from1, from2, to},
         arithmetic<op::Arithmetic::Kind::Add>},
        {"Mul",
         "The elementwise product of two tensors of one shape.",
         {from1, from2, to},
         arithmetic<op::Arithmetic::Kind::Mul>},
        {"Concat",
         "The channels of the first tensor, then those of the second. Heights and widths must agree.",
         {from1, from2, to},
         plain<op::Concat>},
        {"Pooling",
         "The maximum or average of a window in each channel. Padding only places the windows: it is neither "
         "a candidate for a maximum nor counted in an average. It is smaller than the window, and 0 for the "
         "global kinds.",
         {from, to,
          choice(
              "Kind", "The function and the window.",
              {"Max2x2Stride2", "Avg2x2Stride2", "Max3x3Stride2", "Avg3x3Stride2", "MaxGlobal", "AvgGlobal"}),
          padding_h, padding_w},
         pooling},
        {"Softmax",
         "Softmax across the channels, at each position separately.",
         {from, to},
         plain<op::Softmax>},
    };
    return statements;
}

Config read_config(const Statement &s)
{
    return {s["Prefix"].text,
            s["Platform"].text,
            s.optional_integer("L1DataCachePerThread"),
            s.optional_integer("L2CachePerThreadExL1"),
            s.optional_integer("L3CachePerThreadExL1L2"),
            s.optional_integer("MaxBatch")};
}

} // namespace ingot
