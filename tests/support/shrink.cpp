#include "support/random.h"

#include "import/model.h"
#include "support/text.h"

#include <set>

namespace ingot::test {
namespace {

/// A part of a graph: one tensor and what it needs, back to the layers that have become Inputs.
std::string part_of(const Graph &graph, const std::vector<std::string_view> &lines, NodeId output,
                    const std::set<NodeId> &inputs)
{
    std::set<NodeId> needed = {output};
    for (NodeId id = output; id > 0; id--)
        if (needed.contains(id) && !inputs.contains(id))
            needed.insert(graph[id].inputs.begin(), graph[id].inputs.end());
    std::string text = std::string(lines.front()) + '\n';
    for (const NodeId id : needed)
        text += inputs.contains(id)
                    ? fmt::format("Input ToTensor={} Shape={}\n", graph[id].name, graph[id].shape.text())
                    : std::string(lines[graph[id].where.line - 1]) + '\n';
    return text + fmt::format("Output FromTensor={}\n", graph[output].name);
}

} // namespace

std::string shrink(const std::string &text, const std::function<bool(const std::string &)> &fails)
{
    const Graph graph = graph_of({{"", text}});
    const std::vector<std::string_view> lines = split(text, '\n');
    std::set<NodeId> inputs;
    NodeId output = 0;
    while (output < graph.nodes.size() &&
           (graph[output].inputs.empty() || !fails(part_of(graph, lines, output, inputs))))
        output++;
    if (output == graph.nodes.size())
        return text;
    for (NodeId id = output; id-- > 0;)
        if (inputs.insert(id); graph[id].inputs.empty() || !fails(part_of(graph, lines, output, inputs)))
            inputs.erase(id);
    return part_of(graph, lines, output, inputs);
}

} // namespace ingot::test
