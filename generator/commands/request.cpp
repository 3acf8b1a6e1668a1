// From a request to a plan, for every command.

#include "commands/commands.h"

#include "language/parse.h"

namespace ingot {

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

} // namespace ingot
