#pragma once

#include "graph/graph.h"

namespace ingot {

/// Builds a graph from another, node by node. `rewrite` gets each node with its inputs already
/// translated, adds what stands for it, and returns the node that has its value.
template <class Rewrite>
Graph rewrite_nodes(Graph graph, Rewrite rewrite)
{
    std::vector<NodeId> translated;
    for (Node &node : std::exchange(graph.nodes, {})) {
        for (NodeId &input : node.inputs)
            input = translated[input];
        translated.push_back(rewrite(graph, std::move(node)));
    }
    return graph;
}

inline NodeId append(Graph &graph, Node node)
{
    graph.nodes.push_back(std::move(node));
    return graph.nodes.size() - 1;
}

/// Adds a node that does part of the work of `like`, whose name and place it takes.
inline NodeId append_part(Graph &graph, Node like, op::Operation operation, NodeId input, Shape shape)
{
    like.operation = std::move(operation);
    like.inputs = {input};
    like.shape = std::move(shape);
    like.is_output = false;
    return append(graph, std::move(like));
}

} // namespace ingot
