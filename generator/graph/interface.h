#pragma once

#include "graph/graph.h"

namespace ingot {

/// An array in the Params struct.
struct ParamField {
    NodeId node = 0;
    std::string suffix; ///< the field's name is the layer's, and then this
    std::vector<Int> sizes;
    std::string c_type = "float";
    Int element_bytes = float_bytes;
    std::string name;
    Int offset = 0;

    Int bytes() const { return product(sizes) * element_bytes; }
};

/// What the calling program sees of a graph. Users' files and code depend on both orders.
struct Interface {
    std::vector<NodeId> arguments;  ///< Inputs and Outputs, sorted bytewise by name + "Data"
    std::vector<ParamField> fields; ///< sorted bytewise by name, and packed
    Int params_bytes = 0;

    const ParamField &field(const Node &node, std::string_view suffix) const;
};

/// The fields of one layer, with no names or offsets yet.
std::vector<ParamField> fields_of(const Graph &graph, NodeId id);

/// Of all those fields.
Int param_bytes(const Graph &graph, NodeId id);

Interface describe_interface(const Graph &graph);

} // namespace ingot
