#include "graph/interface.h"

#include "support/overloaded.h"

#include <algorithm>

namespace ingot {
namespace {

std::vector<ParamField> conv_fields(NodeId id, const op::Conv &conv, Int inputs)
{
    if (!conv.transposed)
        return {{id, "Biases", {conv.channels}},
                {id, "Weights", {conv.channels, inputs / conv.groups, conv.y.size, conv.x.size}}};
    const op::TransposedFilters &filters = *conv.transposed;
    const Int outputs = conv.channels / (filters.phases_y * filters.phases_x);
    return {{id, "Biases", {outputs}},
            {id, "Weights", {inputs, outputs / conv.groups, filters.height, filters.width}}};
}

/// Those after the biases, in the struct's order.
std::vector<ParamField> quantized_fields(NodeId id, const op::QuantizedLinear &layer, Int inputs)
{
    const Format &format = *layer.format;
    const Int outputs = layer.channels;
    const Int units = inputs / format.input_multiple;
    const auto whole = [&](const char *suffix, std::vector<Int> sizes, Int bytes, const char *sign = "u") {
        return ParamField{id, suffix, std::move(sizes), fmt::format("{}int{}_t", sign, 8 * bytes), bytes};
    };
    if (format.family == Family::Gguf)
        return {whole("Weights", {outputs, units * format.unit_bytes}, 1)};
    if (format.family == Family::Gptq) {
        const Int groups = ceil_div(inputs, layer.group_size);
        return {whole("GroupIndex", {inputs}, 4, ""),
                whole("Qweight", {inputs * format.bits / 32, outputs}, 4, ""),
                whole("Qzeros", {groups, outputs * format.bits / 32}, 4, ""),
                whole("Scales", {groups, outputs}, 2)};
    }
    std::vector<ParamField> fields = {whole("Codes", {outputs, units}, format.unit_bytes),
                                      {id, "Scale", {1}}};
    if (format.tables > 1) // 256 rows of 8 bytes, one number for each weight of a code
        fields.insert(fields.begin(),
                      whole("Codebook", {256, format.input_multiple}, 8 / format.input_multiple));
    return fields;
}

} // namespace

const ParamField &Interface::field(const Node &node, std::string_view suffix) const
{
    const std::string name = node.name + std::string(suffix);
    const auto found = std::lower_bound(fields.begin(), fields.end(), name,
                                        [](const ParamField &a, const std::string &b) { return a.name < b; });
    ensure(found != fields.end() && found->name == name, "interface: no such parameter field");
    return *found;
}

std::vector<ParamField> fields_of(const Graph &graph, NodeId id)
{
    using Fields = std::vector<ParamField>;
    const Node &node = graph[id];
    const auto per_channel = [&](const char *suffix) {
        return ParamField{id, suffix, {node.shape.channels()}};
    };
    return match(
        node.operation, [&](const op::Constant &) { return Fields{{id, "Values", node.shape.sizes}}; },
        [&](const op::Conv &conv) { return conv_fields(id, conv, graph.input_of(node).shape.channels()); },
        [&](op::ConvTranspose layer) {
            layer.conv.transposed = {layer.conv.y.size, layer.conv.x.size};
            return conv_fields(id, layer.conv, graph.input_of(node).shape.channels());
        },
        [&](const op::PRelu &) { return Fields{per_channel("Slopes")}; },
        [&](const op::FullyConnected &layer) {
            std::vector<Int> sizes = graph.input_of(node).shape.sizes;
            sizes.insert(sizes.begin(), layer.channels);
            return Fields{per_channel("Biases"), {id, "Weights", sizes}};
        },
        [&](const op::QuantizedLinear &layer) {
            Fields fields = quantized_fields(id, layer, graph.input_of(node).shape.elements());
            fields.insert(fields.begin(), per_channel("Biases"));
            return fields;
        },
        [&](const op::Hadamard &layer) {
            if (layer.factor_size <= 1)
                return Fields{};
            return Fields{{id, "Factor", {layer.factor_size, layer.factor_size}}};
        },
        [&](const op::BatchNorm &) {
            return Fields{per_channel("Means"), per_channel("Scales"), per_channel("Shifts"),
                          per_channel("Variances")};
        },
        [&](const op::Scale &) { return Fields{per_channel("Scales"), per_channel("Shifts")}; },
        [](const auto &) { return Fields{}; });
}

Int param_bytes(const Graph &graph, NodeId id)
{
    Int bytes = 0;
    for (const ParamField &field : fields_of(graph, id))
        bytes += field.bytes();
    return bytes;
}

Interface describe_interface(const Graph &graph)
{
    Interface interface;
    for (NodeId id = 0; id < graph.nodes.size(); id++) {
        if (graph[id].is_output || graph[id].is<op::Input>())
            interface.arguments.push_back(id);
        for (ParamField &field : fields_of(graph, id)) {
            field.name = graph[id].name + field.suffix;
            interface.fields.push_back(field);
        }
    }
    std::ranges::sort(interface.arguments, {}, [&](NodeId id) { return graph[id].name + "Data"; });
    std::ranges::sort(interface.fields, {}, &ParamField::name);
    for (ParamField &field : interface.fields) {
        field.offset = interface.params_bytes;
        interface.params_bytes += field.bytes();
    }
    return interface;
}

} // namespace ingot
