#include "commands.h"

#include "emit/emit.h"
#include "language/parse.h"
#include "reference/reference.h"
#include "report/explain.h"

namespace ingot {
namespace {

Model with_params(Model model)
{
    if (!model.params)
        fail("a graph has no weights of its own; give them with --params FILE");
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

Plan plan_model(const Model &model, const std::string &platform)
{
    try {
        return make_plan(parse(model.source), platform);
    } catch (const UserError &error) {
        throw located(error, model.source);
    }
}

std::string compile_command(const Request &request)
{
    Model model = load_model(request.load);
    const Plan plan = plan_model(model, request.platform);
    std::vector<OutputFile> files = emit(plan);
    if (model.params)
        files.push_back({plan.graph.config.prefix + ".params", std::move(*model.params)});
    write_files(request.destination, files);
    return "";
}

std::string import_command(const Request &request)
{
    write_model(with_params(load_model(request.load)), request.destination);
    return "";
}

std::string quantize_command(const Request &request)
{
    Quantized result = quantize(with_params(load_model(request.load)), request.quantize);
    write_model(std::move(result.model), request.destination);
    return result.report;
}

std::string explain_command(const Request &request)
{
    const Plan plan = plan_model(load_model(request.load), request.platform);
    return request.json ? explain_as_json(plan) : explain_as_table(plan);
}

std::string random_params_command(const Request &request)
{
    const Graph graph = graph_of(load_model(request.load));
    Random random(1);
    write_file(request.destination, random_params(graph, describe_interface(graph), random));
    return "";
}

} // namespace ingot
