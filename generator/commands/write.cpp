// The commands that write files or text, and run nothing.

#include "commands/commands.h"

#include "emit/emit.h"
#include "language/parse.h"
#include "reference/reference.h"
#include "report/explain.h"

namespace ingot {
namespace {

Model with_params(Model model)
{
    require_params(model);
    return model;
}

void write_model(Model model, const std::string &folder)
{
    const std::string prefix = graph_of(model).config.prefix;
    std::vector<OutputFile> files = {{prefix + ".graph", model.source.text}};
    files.push_back({prefix + ".params", std::move(*model.params)});
    write_files(folder, files);
}

} // namespace

void require_params(const Model &model)
{
    if (!model.params)
        fail("a graph has no weights of its own; give them with --params FILE");
}

const Plan &part_that_runs(const Plan &plan)
{
    for (const Plan *part : candidates(plan))
        if (!part->target.gpu && part->target.runs_here())
            return *part;
    return plan;
}

Plan plan_graph(Graph graph, const Request &request, const std::string &platform)
{
    if (!request.precision.empty())
        graph.config.int16 = request.precision == "int16";
    return make_plan(std::move(graph), request.platform.empty() ? platform : request.platform);
}

Plan plan_model(const Model &model, const Request &request, const std::string &platform)
{
    try {
        return plan_graph(parse(model.source), request, platform);
    } catch (const UserError &error) {
        throw located(error, model.source);
    }
}

Outcome compile_command(const Request &request)
{
    Model model = load_model(request.load);
    const Plan plan = plan_model(model, request);
    std::vector<OutputFile> files = emit(plan);
    if (model.params)
        files.push_back({plan.graph.config.prefix + ".params", std::move(*model.params)});
    write_files(request.destination, files);
    return {};
}

Outcome import_command(const Request &request)
{
    write_model(with_params(load_model(request.load)), request.destination);
    return {};
}

Outcome quantize_command(const Request &request)
{
    Quantized result = quantize(with_params(load_model(request.load)), request.quantize);
    write_model(std::move(result.model), request.destination);
    return {result.report};
}

Outcome explain_command(const Request &request)
{
    const Plan plan = plan_model(load_model(request.load), request);
    return {(request.json       ? explain_as_json
             : request.graphviz ? explain_as_graphviz
             : request.html     ? explain_as_html
                                : explain_as_table)(plan)};
}

Outcome random_params_command(const Request &request)
{
    const Graph graph = graph_of(load_model(request.load));
    Random random(1);
    write_file(request.destination, random_params(graph, describe_interface(graph), random));
    return {};
}

} // namespace ingot
