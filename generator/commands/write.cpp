// The commands that write files or text, and run nothing.

#include "commands/commands.h"

#include "emit/emit.h"
#include "reference/reference.h"
#include "report/explain.h"
#include "support/text.h"

namespace ingot {
namespace {

Model with_params(Model model)
{
    require_params(model);
    return model;
}

void refuse_to_replace_sources(const std::filesystem::path &path, const Request &request)
{
    std::error_code absent;
    for (const std::string &source : {request.load.path, request.load.params})
        if (std::filesystem::equivalent(path, source, absent))
            fail("this would replace {}, which it reads; write somewhere else", printable(source));
}

void write_model(Model model, const Request &request)
{
    const std::string prefix = graph_of(model).config.prefix;
    std::vector<OutputFile> files = {{prefix + ".graph", model.source.text}};
    files.push_back({prefix + ".params", std::move(*model.params)});
    for (const OutputFile &file : files)
        refuse_to_replace_sources(std::filesystem::path(request.destination) / file.name, request);
    write_files(request.destination, files);
}

} // namespace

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
    write_model(with_params(load_model(request.load)), request);
    return {};
}

Outcome quantize_command(const Request &request)
{
    Quantized result = quantize(with_params(load_model(request.load)), request.quantize);
    write_model(std::move(result.model), request);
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
    refuse_to_replace_sources(request.destination, request);
    Random random(1);
    write_file(request.destination, random_params(graph, describe_interface(graph), random));
    return {};
}

} // namespace ingot
