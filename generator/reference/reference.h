#pragma once

#include "graph/interface.h"
#include "support/bytes.h"

#include <random>

/// Graphs computed from their definitions, slowly, with none of the kernels' code.
namespace ingot {

using Tensors = std::map<std::string, std::vector<float>>;

/// A graph with its parameters.
struct Weighted {
    const Graph &graph;
    const Interface &interface;
    std::string_view params;

    std::string_view bytes(const Node &node, std::string_view suffix) const
    {
        const ParamField &field = interface.field(node, suffix);
        return params.substr(field.offset, field.bytes());
    }
};

/// The Outputs, computed in double precision.
Tensors evaluate(const Weighted &network, const Tensors &inputs, Int batch = 1);

/// The weights of a QuantizedLinear node, row by row.
std::vector<float> dequantize(const Weighted &network, const Node &node);

/// The same for whole blocks of a GGUF format, in rows of `inputs`.
std::vector<float> dequantize_gguf(const Format &format, std::string_view bytes, Int inputs);

/// Where each block of a GGUF format has binary16 scales.
std::vector<Int> gguf_scale_offsets(const Format &format);

/// Gives the same numbers with every standard library.
class Random {
public:
    explicit Random(Int seed) : engine_(seed) {}

    Int between(Int least, Int most) { return least + static_cast<Int>(engine_() % (most - least + 1)); }
    bool one_in(Int n) { return between(1, n) == 1; }
    float uniform(float least, float most)
    {
        return least + (most - least) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
    }

    std::string bytes(Int count)
    {
        std::vector<std::uint64_t> words(ceil_div(count, 8));
        std::ranges::generate(words, std::ref(engine_));
        return to_bytes(words).erase(count);
    }

    template <class Element>
    Element pick(const std::vector<Element> &choices)
    {
        return choices[between(0, std::ssize(choices) - 1)];
    }

    Int pick(std::initializer_list<Int> choices) { return pick(std::vector(choices)); }

private:
    std::mt19937_64 engine_;
};

/// Valid parameters, under which values keep about the same size from layer to layer.
std::string random_params(const Graph &graph, const Interface &interface, Random &random);

Tensors random_inputs(const Graph &graph, Random &random, Int batch);

} // namespace ingot
