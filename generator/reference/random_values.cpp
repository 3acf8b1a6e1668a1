#include "reference/reference.h"

#include "quip_codebooks.h"

#include <bit>
#include <cmath>

namespace ingot {
namespace {

std::vector<float> uniform_floats(Random &random, Int count, float least, float most)
{
    std::vector<float> values(count);
    for (float &value : values)
        value = random.uniform(least, most);
    return values;
}

/// The bound on uniform weights that keeps the size of `inputs` inputs.
float weight_bound(Int inputs) { return std::sqrt(3 / static_cast<float>(inputs)); }

std::string float_field(const ParamField &field, Random &random)
{
    const Int count = product(field.sizes);
    if (field.suffix == "Variances" || field.suffix == "Scales") {
        std::vector<float> values = uniform_floats(random, count, 0.6F, 1.3F);
        for (float &value : values)
            value = field.suffix == "Scales" && random.one_in(4) ? -value : value;
        return to_bytes(values);
    }
    const float bound =
        field.sizes.size() > 1 && field.suffix != "Values" ? weight_bound(count / field.sizes[0]) : 0.3F;
    return to_bytes(uniform_floats(random, count, -bound, bound));
}

/// Random bytes, with sense put into those that are not codes.
std::string quantized_field(const ParamField &field, const op::QuantizedLinear &layer, Int inputs,
                            Random &random)
{
    const Format &format = *layer.format;
    const bool two_levels = format.input_multiple == 256;
    const float bound = weight_bound(inputs) * 2 / static_cast<float>(format.most * (two_levels ? 40 : 1));
    std::string bytes = random.bytes(field.bytes());
    const auto put_half = [&](Int at, float value) {
        const auto half = format.name == "BF16" ? std::bit_cast<uint32_t>(value) >> 16 : float_to_half(value);
        bytes.replace(at, 2, {static_cast<char>(half), static_cast<char>(half >> 8)});
    };

    if (field.suffix == "Scale")
        return to_bytes(std::vector{weight_bound(inputs) / 3});
    if (field.suffix == "Codebook")
        return format.name == "QuipD4" ? d4_codebook() : e8p_codebook();
    if (field.suffix == "GroupIndex") {
        const bool act_order = random.one_in(2);
        std::vector<int32_t> groups = plain_group_index(inputs, layer.group_size);
        for (Int k = 0; act_order && k < inputs; k++)
            std::swap(groups[k], groups[random.between(0, k)]);
        return to_bytes(groups);
    }
    if (field.suffix == "Weights")
        for (const Int offset : gguf_scale_offsets(format))
            for (Int at = offset; at < field.bytes(); at += format.unit_bytes * format.output_multiple)
                put_half(at, random.uniform(-bound, bound));
    for (Int at = 0; field.suffix == "Scales" && at < field.bytes(); at += 2)
        put_half(at, random.uniform(-bound, bound));
    return bytes;
}

} // namespace

std::string random_params(const Graph &graph, const Interface &interface, Random &random)
{
    std::string params;
    for (const ParamField &field : interface.fields) {
        const Node &node = graph[field.node];
        const auto *layer = std::get_if<op::QuantizedLinear>(&node.operation);
        params += layer == nullptr || field.suffix == "Biases"
                      ? float_field(field, random)
                      : quantized_field(field, *layer, graph.input_of(node).shape.elements(), random);
    }
    return params;
}

Tensors random_inputs(const Graph &graph, Random &random, Int batch)
{
    Tensors inputs;
    for (const Node &node : graph.nodes)
        if (node.is<op::Input>())
            inputs[node.name] = uniform_floats(random, batch * node.shape.elements(), -2, 2);
    return inputs;
}

} // namespace ingot
