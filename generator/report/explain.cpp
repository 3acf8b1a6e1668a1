#include "report/explain.h"

#include "report/dataflow.h"
#include "report/words.h"
#include "support/columns.h"

#include <nlohmann/json.hpp>

namespace ingot {
namespace {

using Json = nlohmann::ordered_json;

Json step_json(const Plan &plan, size_t index)
{
    const Step &step = plan.schedule.steps[index];
    const Launch &launch = plan.program.inference[index];
    Int tensor_floats = 0;
    for (const TensorId id : step.tensors())
        tensor_floats += plan.schedule.tensors[id].shape.elements();
    return {{"name", plan.graph[step.node].name},
            {"line", plan.graph[step.node].where.line},
            {"kernel", launch.kernel},
            {"summary", launch.summary},
            {"fused", fused_names(plan.graph, step)},
            {"joined", launch.joined},
            {"flops", launch.flops},
            {"weight_bytes", launch.weight_bytes},
            {"tensor_bytes", tensor_floats * float_bytes},
            {"strips", launch.grid.strips},
            {"bands", launch.grid.bands},
            {"phased_tier", launch.grid.phased_tier},
            {"phase_units", launch.grid.phase_units}};
}

Json plan_json(const Plan &plan)
{
    Json json = {{"prefix", plan.graph.config.prefix},
                 {"platform", plan.target.name},
                 {"max_batch", plan.graph.config.most_images()},
                 {"params_bytes", plan.interface.params_bytes},
                 {"net_bytes", plan.program.constant_bytes()},
                 {"arena_bytes", plan.arena.bytes()},
                 {"scratch_bytes", scratch_bytes(plan.program.inference)}};
    for (const char *list : {"arguments", "params", "steps", "arena"})
        json[list] = Json::array();
    for (const NodeId id : plan.interface.arguments)
        json["arguments"].push_back({{"name", plan.graph[id].name},
                                     {"output", plan.graph[id].is_output},
                                     {"shape", plan.graph[id].shape.sizes}});
    for (const ParamField &field : plan.interface.fields)
        json["params"].push_back(
            {{"name", field.name}, {"type", field.c_type}, {"shape", field.sizes}, {"offset", field.offset}});
    for (size_t i = 0; i < plan.schedule.steps.size(); i++)
        json["steps"].push_back(step_json(plan, i));
    for (const auto &[id, block] : plan.arena.blocks)
        json["arena"].push_back({{"name", plan.schedule.tensors[id].name},
                                 {"offset", block.offset * float_bytes},
                                 {"bytes", block.floats * float_bytes},
                                 {"first_pass", block.first_pass},
                                 {"last_pass", block.last_pass}});
    return json;
}

std::string plan_table(const Plan &plan)
{
    return in_columns(step_table(plan), "><>>>><") + memory_summary(plan) + '\n';
}

} // namespace

std::string explain_as_json(const Plan &plan)
{
    Json json = plan_json(plan);
    json["fallbacks"] = Json::array();
    for (const Plan &fallback : plan.fallbacks)
        json["fallbacks"].push_back(plan_json(fallback));
    return json.dump(2) + "\n";
}

std::string explain_as_table(const Plan &plan)
{
    std::string text = plan_table(plan);
    for (const Plan &fallback : plan.fallbacks)
        text += '\n' + plan_table(fallback);
    return text;
}

} // namespace ingot
