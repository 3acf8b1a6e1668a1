// Each format's definition, one weight at a time. docs/quantized.md has the sources.

#include "reference/reference.h"

#include <array>
#include <bit>

namespace ingot {
namespace {

/// Upstream bytes.
struct Bytes {
    std::string_view data;

    int operator[](Int at) const { return static_cast<unsigned char>(data[at]); }
    int signed_byte(Int at) const { return ((*this)[at] ^ 128) - 128; }
    int bits(Int at, Int first, int count) const { return (*this)[at] >> first & ((1 << count) - 1); }
    int word16(Int at) const { return (*this)[at] | (*this)[at + 1] << 8; }
    float half(Int at) const { return half_to_float(word16(at)); }
};

float times(float scale, int number) { return scale * static_cast<float>(number); }

int nibble_of_32(Bytes b, Int at, Int j) { return b.bits(at + j % 16, j / 16 * 4, 4); }
int pair_of_256(Bytes b, Int at, Int j) { return b.bits(at + j / 128 * 32 + j % 32, j / 32 % 4 * 2, 2); }

int iq4_level(int nibble)
{
    constexpr std::array levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    return levels[nibble];
}

float q4_or_q5_k(Bytes b, Int j, Int nibbles, int fifth_bit)
{
    const Int s = j / 32;
    const int a = s < 4 ? b.bits(4 + s, 0, 6) : b.bits(8 + s, 0, 4) + 16 * b.bits(s, 6, 2);
    const int m = s < 4 ? b.bits(8 + s, 0, 6) : b.bits(8 + s, 4, 4) + 16 * b.bits(4 + s, 6, 2);
    const int q = b.bits(nibbles + s / 2 * 32 + j % 32, s % 2 * 4, 4) + 16 * fifth_bit;
    return times(times(b.half(0), a), q) - times(b.half(2), m);
}

float q2_k(Bytes b, Int j)
{
    return times(times(b.half(80), b.bits(j / 16, 0, 4)), pair_of_256(b, 16, j)) -
           times(b.half(82), b.bits(j / 16, 4, 4));
}

float q3_k(Bytes b, Int j)
{
    const Int g = j / 16;
    const int s = b.bits(96 + g % 8, g / 8 * 4, 4) + 16 * b.bits(104 + g % 4, g / 4 * 2, 2) - 32;
    return times(times(b.half(108), s), pair_of_256(b, 32, j) + 4 * b.bits(j % 32, j / 32, 1) - 4);
}

float q6_k(Bytes b, Int j)
{
    const int low = b.bits(j / 128 * 64 + j % 64, j / 64 % 2 * 4, 4);
    return times(times(b.half(208), b.signed_byte(192 + j / 16)), low + 16 * pair_of_256(b, 128, j) - 32);
}

float iq4_xs(Bytes b, Int j)
{
    const Int g = j / 32;
    const int s = b.bits(4 + g / 2, g % 2 * 4, 4) + 16 * b.bits(2 + g / 4, g % 4 * 2, 2) - 32;
    return times(times(b.half(0), s), iq4_level(nibble_of_32(b, 8 + 16 * g, j % 32)));
}

/// `j` counts on through the block's four rows.
float iq3_k_r4(Bytes b, Int j)
{
    constexpr std::array levels = {-63, -40, -23, -10, 1, 13, 28, 47};
    const Int r = j / 256, run = j / 32 % 8, h = j / 16 % 2, t = j / 4 % 4, i = j % 4,
              u = 8 * run + 4 * h + r;
    const int a = (2 * b.bits(24 + u % 32, u / 32 * 4, 4) + 1) * (1 - 2 * b.bits(16 + u % 8, u / 8, 1));
    const int q = b.bits(56 + 32 * run + 16 * h + 4 * r + i, 2 * t, 2) +
                  4 * b.bits(312 + 16 * run + 4 * r + i, 4 * h + t, 1);
    return times(times(b.half(2 * r), a), levels[q] + 4 * b.bits(8 + 4 * h + r, run, 1));
}

struct GgufDefinition {
    std::vector<Int> scale_offsets;
    float (*weight)(Bytes block, Int j);
};

const std::map<std::string, GgufDefinition> definitions = {
    {"Q4_0", {{0}, [](Bytes b, Int j) { return times(b.half(0), nibble_of_32(b, 2, j) - 8); }}},
    {"Q5_0",
     {{0},
      [](Bytes b, Int j) {
          return times(b.half(0), nibble_of_32(b, 6, j) + 16 * b.bits(2 + j / 8, j % 8, 1) - 16);
      }}},
    {"Q8_0", {{0}, [](Bytes b, Int j) { return times(b.half(0), b.signed_byte(2 + j)); }}},
    {"Q2_K", {{80, 82}, q2_k}},
    {"Q3_K", {{108}, q3_k}},
    {"Q4_K", {{0, 2}, [](Bytes b, Int j) { return q4_or_q5_k(b, j, 16, 0); }}},
    {"Q5_K", {{0, 2}, [](Bytes b, Int j) { return q4_or_q5_k(b, j, 48, b.bits(16 + j % 32, j / 32, 1)); }}},
    {"Q6_K", {{208}, q6_k}},
    {"IQ3_K_R4", {{0, 2, 4, 6}, iq3_k_r4}},
    {"IQ4_NL", {{0}, [](Bytes b, Int j) { return times(b.half(0), iq4_level(nibble_of_32(b, 2, j))); }}},
    {"IQ4_XS", {{0}, iq4_xs}},
    {"F16", {{0}, [](Bytes b, Int) { return b.half(0); }}},
    {"BF16",
     {{0}, [](Bytes b, Int) { return std::bit_cast<float>(static_cast<uint32_t>(b.word16(0)) << 16); }}},
};

template <class Weight>
std::vector<float> each_weight(Int outputs, Int inputs, Weight weight)
{
    std::vector<float> weights;
    weights.reserve(outputs * inputs);
    for (Int n = 0; n < outputs; n++)
        for (Int k = 0; k < inputs; k++)
            weights.push_back(weight(n, k));
    return weights;
}

/// Item `index` of the long number whose words begin at word `first` and lie `stride` apart.
int gptq_item(Bytes words, Int first, Int stride, Int bits, Int index)
{
    int item = 0;
    for (Int i = 0, bit = index * bits; i < bits; i++, bit++)
        item |= words.bits(4 * (first + bit / 32 * stride) + bit % 32 / 8, bit % 8, 1) << i;
    return item;
}

std::vector<float> gptq(const Weighted &network, const Node &node, const op::QuantizedLinear &layer,
                        Int inputs)
{
    const std::vector<uint32_t> groups = from_bytes<uint32_t>(network.bytes(node, "GroupIndex"));
    if (std::ranges::max(groups) >= ceil_div(inputs, layer.group_size))
        fail("{}GroupIndex has a value that is out of range for this GroupSize", node.name);
    const Bytes codes{network.bytes(node, "Qweight")}, zeros{network.bytes(node, "Qzeros")},
        scales{network.bytes(node, "Scales")};
    const Int bits = layer.format->bits, outputs = layer.channels;
    return each_weight(outputs, inputs, [&](Int n, Int k) {
        const int stored = gptq_item(zeros, groups[k] * outputs * bits / 32, 1, bits, n);
        const int zero = layer.zeros_v2 ? stored : (stored + 1) % (1 << bits);
        return times(scales.half(2 * (groups[k] * outputs + n)),
                     gptq_item(codes, n, outputs, bits, k) - zero);
    });
}

std::vector<float> quip(const Weighted &network, const Node &node, const op::QuantizedLinear &layer,
                        Int inputs)
{
    const Int code_bytes = layer.format->unit_bytes;
    const Bytes codes{network.bytes(node, "Codes")};
    const Bytes book{layer.format->tables > 1 ? network.bytes(node, "Codebook") : ""};
    const float scale = to_floats(network.bytes(node, "Scale")).front();
    return each_weight(layer.channels, inputs, [&](Int n, Int k) {
        const Int at = (n * inputs + k) / layer.format->input_multiple * code_bytes;
        if (code_bytes == 1) // D4
            return book.half(Int{8} * codes[at] + k % 4 * 2) * scale;
        if (code_bytes == 4) // HI
            return (static_cast<float>(codes.bits(at + k % 2 * 2 + k % 8 / 4, k % 4 / 2 * 4, 4)) - 7.5F) *
                   scale;
        const int parity = std::popcount(static_cast<unsigned>(codes[at])) % 2;
        const int j = std::array{0, 2, 1, 3, 4, 6, 5, 7}[k % 8];
        const int sign = 1 - 2 * ((codes[at] ^ parity) >> (7 - j) & 1);
        return times(0.25F, book.signed_byte(Int{8} * codes[at + 1] + j) * sign + 1 - 2 * parity) * scale;
    });
}

} // namespace

std::vector<Int> gguf_scale_offsets(const Format &format)
{
    return definitions.at(format.name).scale_offsets;
}

std::vector<float> dequantize_gguf(const Format &format, std::string_view bytes, Int inputs)
{
    const GgufDefinition &definition = definitions.at(format.name);
    const Int size = format.input_multiple, rows = format.output_multiple, blocks = inputs / size;
    return each_weight(std::ssize(bytes) / format.unit_bytes / blocks, inputs, [&](Int n, Int k) {
        const Int block = n / rows * blocks + k / size;
        return definition.weight({bytes.substr(block * rows * format.unit_bytes)},
                                 n % rows * size + k % size);
    });
}

std::vector<float> dequantize(const Weighted &network, const Node &node)
{
    const auto &layer = std::get<op::QuantizedLinear>(node.operation);
    const Int inputs = network.graph.input_of(node).shape.elements();
    if (layer.format->family == Family::Gguf)
        return dequantize_gguf(*layer.format, network.bytes(node, "Weights"), inputs);
    return layer.format->family == Family::Gptq ? gptq(network, node, layer, inputs)
                                                : quip(network, node, layer, inputs);
}

} // namespace ingot
