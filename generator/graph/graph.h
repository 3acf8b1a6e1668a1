#pragma once

#include "graph/operations.h"
#include "support/error.h"

#include <map>
#include <optional>

namespace ingot {

/// An index into Graph::nodes.
using NodeId = size_t;

/// A layer, and the one tensor that it writes.
struct Node {
    std::string name;
    std::string statement; ///< the word that the graph used, for messages
    op::Operation operation;
    std::vector<NodeId> inputs;
    Shape shape; ///< set by infer_shapes()
    bool is_output = false;
    Location where;
    std::map<std::string, Location, std::less<>> keys;

    template <class... Operations>
    bool is() const
    {
        return (std::holds_alternative<Operations>(operation) || ...);
    }

    bool is_elementwise() const
    {
        return is<op::BatchNorm, op::Scale, op::PRelu, op::Activation, op::Arithmetic>();
    }

    /// Where the graph gives a key, or else the statement.
    Location at(std::string_view key) const
    {
        const auto found = keys.find(key);
        return found == keys.end() ? where : found->second;
    }
};

struct Config {
    std::string prefix;
    std::string platform; ///< or empty for the default
    std::optional<Int> l1_bytes, l2_bytes, l3_bytes;
    std::optional<Int> max_batch; ///< its presence adds the batch entry point
    bool int16 = false;

    Int most_images() const { return max_batch.value_or(1); }
};

struct Graph {
    std::string file; ///< with no folder, for comments
    Config config;
    std::vector<Node> nodes; ///< each after its inputs

    const Node &operator[](NodeId id) const { return nodes[id]; }
    const Node &input_of(const Node &node, size_t index = 0) const { return nodes[node.inputs[index]]; }

    /// How often each node is read, by a layer or as an Output.
    std::vector<int> uses() const
    {
        std::vector<int> counts;
        for (const Node &node : nodes) {
            counts.push_back(node.is_output ? 1 : 0);
            for (const NodeId input : node.inputs)
                counts[input]++;
        }
        return counts;
    }
};

} // namespace ingot
