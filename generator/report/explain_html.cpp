#include "report/explain.h"

#include "emit/library.h"
#include "report/dataflow.h"
#include "report/words.h"
#include "support/text.h"

#include <cmath>

namespace ingot {
namespace {

constexpr double page_width = 1100;

std::string escaped(std::string_view text)
{
    constexpr std::string_view markup = "&<>\"'";
    std::string safe;
    for (const char letter : printable(text))
        safe += !markup.contains(letter) ? std::string(1, letter) : fmt::format("&#{};", int{letter});
    return safe;
}

std::string svg(double height, std::string_view description, const std::string &shapes)
{
    return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">\n{}</svg>\n", page_width,
                       height, description, shapes);
}

std::string text_at(double x, double y, std::string_view style, std::string_view text)
{
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" class=\"{}\">{}</text>\n", x, y, style,
                       escaped(text));
}

struct Box {
    double x = 0, y = 0, width = 0, height = 0;
};

std::string rectangle(const Box &box, std::string_view style, std::string_view tooltip)
{
    return fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" class=\"{}\">"
                       "<title>{}</title></rect>\n",
                       box.x, box.y, box.width, box.height, style, escaped(tooltip));
}

std::string shortened(const std::string &text, size_t most)
{
    return text.size() > most ? text.substr(0, most - 3) + "..." : text;
}

/// A row for each vertex, in the order that they run. Edges that skip rows curve through the margin.
std::string graph_picture(const Plan &plan)
{
    constexpr double left = 130, width = 800, height = 40, pitch = 56, bar_left = left + width + 10;
    const Dataflow flow = trace_dataflow(plan);
    const auto top = [](size_t vertex) { return 2 + pitch * static_cast<double>(vertex); };
    double most_flops = 1;
    for (const Launch &launch : plan.program.inference)
        most_flops = std::max(most_flops, launch.flops);

    std::string shapes;
    for (const Edge &edge : flow.edges) {
        const double reach = (left - 4) * 1.3 * (1 - 1 / std::sqrt(static_cast<double>(edge.to - edge.from)));
        const std::string path =
            edge.to == edge.from + 1
                ? fmt::format("M{} {}V{}", left + 30, top(edge.from) + height, top(edge.to))
                : fmt::format("M{0} {2}C{1:.1f} {2} {1:.1f} {3} {0} {3}", left, left - reach,
                              top(edge.from) + height * 0.75, top(edge.to) + height * 0.25);
        const Tensor &tensor = plan.schedule.tensors[edge.tensor];
        shapes += fmt::format("<path d=\"{}\" class=\"edge\"><title>{}: {}</title></path>\n", path,
                              escaped(tensor.name), tensor.shape.text());
    }
    for (size_t i = 0; i < flow.vertices.size(); i++) {
        const Vertex &vertex = flow.vertices[i];
        const std::string title = fmt::format("{}{} {}", vertex.step ? fmt::format("{}. ", *vertex.step) : "",
                                              vertex.name, vertex.fused);
        shapes += rectangle({left, top(i), width, height}, vertex.step ? "step" : "argument",
                            title + ": " + vertex.summary);
        shapes += text_at(left + 10, top(i) + 16, "name", shortened(title, 95));
        shapes += text_at(left + 10, top(i) + 32, "faint", shortened(vertex.summary, 120));
        if (const double flops = vertex.step ? plan.program.inference[*vertex.step].flops : 0; flops > 0) {
            const std::string amount = fmt::format("{:.2f} MFLOP", flops / 1e6);
            shapes += rectangle({bar_left, top(i) + 6, (page_width - bar_left) * flops / most_flops, 10},
                                "bar", amount);
            shapes += text_at(bar_left, top(i) + 32, "faint", amount);
        }
    }
    return svg(top(flow.vertices.size()), "The steps and the tensors between them", shapes);
}

/// Time runs across in steps, and addresses upward.
std::string arena_picture(const Plan &plan)
{
    if (plan.arena.floats == 0)
        return "<p>The arena is empty: no tensor lies between two passes.</p>\n";
    constexpr double left = 80, top = 12, width = page_width - left - 10, height = 320;
    const std::vector<Step> &steps = plan.schedule.steps;
    const std::vector<size_t> pass_starts = plan.schedule.pass_starts();
    const auto x = [&](auto step) {
        return left + width * static_cast<double>(step) / real(std::ssize(steps));
    };
    const auto y = [&](Int floats) { return top + height * (1 - real(floats) / real(plan.arena.floats)); };

    std::string shapes = rectangle({left, top, width, height}, "frame", "unused");
    for (Int quarter = 0; quarter <= 4; quarter++) {
        const Int floats = plan.arena.floats * quarter / 4;
        shapes += text_at(left - 6, y(floats) + 4, "faint end", bytes_text(floats * float_bytes));
    }
    for (Int step = 0; step < std::ssize(steps); step += ceil_div(std::ssize(steps), 25))
        shapes +=
            text_at((x(step) + x(step + 1)) / 2, top + height + 16, "faint middle", std::to_string(step));
    shapes += text_at(left + width / 2, top + height + 34, "faint middle", "step");

    for (const auto &[id, block] : plan.arena.blocks) {
        const std::string &name = plan.schedule.tensors[id].name;
        const size_t first = pass_starts.at(block.first_pass);
        const size_t end = pass_starts.at(block.last_pass + 1);
        const double above = y(block.offset + block.floats);
        const Box box = {x(first), above, x(end) - x(first), y(block.offset) - above};
        shapes += rectangle(box, fmt::format("block c{}", block.first_pass % 4),
                            fmt::format("{}: {} at offset {}, steps {} to {}", name,
                                        bytes_text(block.floats * float_bytes), block.offset * float_bytes,
                                        first, end - 1));
        if (box.height > 16 && box.width > 8 * real(std::ssize(name) + 1))
            shapes += text_at(box.x + box.width / 2, box.y + box.height / 2 + 4, "middle", name);
    }
    return svg(top + height + 40, "The arena over time", shapes);
}

std::string table(const Plan &plan)
{
    std::string html;
    for (const std::vector<std::string> &row : step_table(plan)) {
        const char *tag = html.empty() ? "th" : "td";
        html += "<tr>";
        for (const std::string &cell : row)
            html += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
        html += "</tr>\n";
    }
    return html;
}

} // namespace

std::string explain_as_html(const Plan &plan)
{
    using fmt::arg;
    std::string sections;
    for (const Plan *one : candidates(plan))
        sections +=
            fill_skeleton("explain_platform.html.in", arg("open", one == &plan ? " open" : ""),
                          arg("summary", escaped(memory_summary(*one))), arg("arena", arena_picture(*one)),
                          arg("graph", graph_picture(*one)), arg("table", table(*one)));
    return fill_skeleton("explain.html.in", arg("prefix", escaped(plan.graph.config.prefix)),
                         arg("file", escaped(plan.graph.file)), arg("version", INGOT_VERSION),
                         arg("params", bytes_text(plan.interface.params_bytes)),
                         arg("style", embedded_files().at("templates/skeletons/explain.css")),
                         arg("sections", sections));
}

} // namespace ingot
