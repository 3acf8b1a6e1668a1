#include "graph/interface.h"

#include "support/overloaded.h"

#include <algorithm>

namespace ingot {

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
        node.operation,
        [&](const op::Conv &conv) {
            const Int inputs = graph.input_of(node).shape.channels() / conv.groups;
            return Fields{per_channel("Biases"),
                          {id, "Weights", {conv.channels, inputs, conv.y.size, conv.x.size}}};
        },
        [&](const op::FullyConnected &layer) {
            std::vector<Int> sizes = graph.input_of(node).shape.sizes;
            sizes.insert(sizes.begin(), layer.channels);
            return Fields{per_channel("Biases"), {id, "Weights", sizes}};
        },
        [&](const op::BatchNorm &) {
            return Fields{per_channel("Means"), per_channel("Scales"), per_channel("Shifts"),
                          per_channel("Variances")};
        },
        [&](const op::Scale &) {
            return Fields{per_channel("Scales"), per_channel("Shifts")};
        },
        [](const auto &) { return Fields{}; });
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
