#include "report/explain.h"

#include "report/dataflow.h"
#include "report/words.h"
#include "support/text.h"

namespace ingot {
namespace {

/// Graphviz reads backslashes and HTML entities even between quotes.
std::string label(const std::vector<std::string> &lines)
{
    std::string text;
    for (const std::string &line : lines) {
        if (!text.empty() && !line.empty())
            text += "\\n";
        for (const char letter : printable(line)) {
            if (letter == '"' || letter == '\\')
                text += '\\';
            text += letter == '&' ? "&amp;" : std::string(1, letter);
        }
    }
    return "label=\"" + text + '"';
}

} // namespace

std::string explain_as_graphviz(const Plan &plan)
{
    const Dataflow flow = trace_dataflow(plan);
    std::string dot = fmt::format(
        "digraph {{\n"
        "    graph [{}, labelloc=t, fontname=sans];\n"
        "    node [shape=box, style=\"rounded,filled\", fillcolor=\"#e8f0fa\", fontname=sans, fontsize=11];\n"
        "    edge [fontname=sans, fontsize=9];\n",
        label({fmt::format("{} ({})", plan.graph.config.prefix, plan.graph.file), memory_summary(plan)}));
    for (size_t i = 0; i < flow.vertices.size(); i++) {
        const Vertex &vertex = flow.vertices[i];
        dot += fmt::format("    v{} [{}{}];\n", i, label({vertex.name, vertex.summary, vertex.fused}),
                           vertex.step ? "" : ", shape=ellipse, fillcolor=\"#fdf0d9\"");
    }
    for (const Edge &edge : flow.edges)
        dot += fmt::format("    v{} -> v{} [{}];\n", edge.from, edge.to,
                           label({" " + plan.schedule.tensors[edge.tensor].shape.text()}));
    return dot + "}\n";
}

} // namespace ingot
