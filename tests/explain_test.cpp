#include "examples/examples.h"
#include "report/dataflow.h"
#include "report/explain.h"
#include "support/network.h"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

namespace ingot::test {
namespace {

const std::string branching_text = R"(
Config Prefix=Net
Input ToTensor=x Channels=16 Height=6 Width=6
Conv FromTensor=x ToTensor=a ToChannels=16 FilterH=1 FilterW=1
Activation FromTensor=a ToTensor=node Kind=SiLU
Conv FromTensor=node ToTensor=b ToChannels=16 FilterH=1 FilterW=1
Concat FromTensor1=node FromTensor2=b ToTensor=both
FullyConnected FromTensor=both ToTensor=y ToChannels=5
Output FromTensor=y
)";

TEST_CASE("a step that reads a Concat depends on the writers of its parts")
{
    const Dataflow flow = trace_dataflow(plan_for(branching_text));
    std::string edges;
    for (const Edge &edge : flow.edges)
        edges += fmt::format("{}>{} ", flow.vertices[edge.from].name, flow.vertices[edge.to].name);
    CHECK(edges == "x>x x>a a>b a>y b>y y>y ");
}

TEST_CASE("the table and the JSON cover each platform")
{
    const Plan plan = plan_for(branching_text, "avx2,portable");
    const std::string table = explain_as_table(plan);
    CHECK(table.contains("; with node\n"));
    CHECK(table.contains("\navx2: Net "));
    CHECK(table.contains("\nportable: Net "));
    const auto json = nlohmann::json::parse(explain_as_json(plan));
    CHECK(json["platform"] == "avx2");
    CHECK(json["steps"][1]["fused"][0] == "node");
    CHECK(json["fallbacks"][0]["platform"] == "portable");
}

TEST_CASE("the page draws every step and every block of the arena, and loads nothing")
{
    const Plan plan = plan_for(example_graph("ResNet50"));
    const std::string page = explain_as_html(plan);
    const auto count = [&](const std::string &part) {
        size_t found = 0;
        for (size_t at = 0; (at = page.find(part, at)) != std::string::npos; at++)
            found++;
        return found;
    };
    CHECK(count("class=\"step\"") == plan.schedule.steps.size());
    CHECK(count("class=\"block ") == plan.arena.blocks.size());
    CHECK(count("<script") + count("src=") + count("href=") + count("@import") + count("nan") == 0);
}

TEST_CASE("a file's name stays text in the page and in Graphviz")
{
    Plan plan = plan_for(branching_text);
    plan.graph.file = "<b>\"a\" &lt; \\N.graph";
    CHECK(explain_as_html(plan).contains("&#60;b&#62;&#34;a&#34; &#38;lt; \\N.graph"));
    if (!have_tools({"dot"}))
        return;
    const Finished drawn = run({"dot", "-Tsvg"}, explain_as_graphviz(plan));
    CHECK(drawn.err.empty());
    CHECK(drawn.out.contains("with node"));
    CHECK(drawn.out.contains("&lt;b&gt;&quot;a&quot; &amp;lt; \\N.graph"));
}

} // namespace
} // namespace ingot::test
