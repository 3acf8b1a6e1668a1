#include "emit/emit.h"

#include "emit/api.h"
#include "emit/sections.h"
#include "gpu/gpu.h"

namespace ingot {
namespace {

std::string emit_runtime(Library &library)
{
    using fmt::arg;
    std::string common;
    for (const char *file : {"memory", "message", "clock", "processor", "program", "job"})
        common += library.paste(fmt::format("runtime/{}.h", file));
    const std::string solo = library.paste("runtime/solo.h");
    const std::string threads = library.paste("runtime/deputy.h");
    const std::string files = library.paste("runtime/params_file.h");
    return fill_skeleton("runtime.c.in", arg("common", common), arg("solo", solo), arg("threads", threads),
                         arg("files", files), arg("engine", library.paste("runtime/engine.h")));
}

std::string only_if(const std::string &condition, const std::string &text)
{
    return condition.empty() ? text : fmt::format("#if {}\n{}#endif\n", condition, text);
}

/// A section for each platform, and `programs`, which lists those of the compiler's architecture.
std::string emit_programs(const Plan &plan, const Library &runtime)
{
    if (plan.fallbacks.empty()) {
        Library library = runtime;
        return emit_program(plan, library) + "\nstatic const program *const programs[] = {&network, NULL};\n";
    }
    std::string sections;
    std::string list;
    std::set<std::string> conditions;
    for (const Plan *one : candidates(plan)) {
        const Target &target = one->target;
        Library library = runtime;
        sections += fmt::format("/* The {0} section. Its names end in _{0}. */\n", target.name);
        sections +=
            only_if(target.builds_if, keep_apart(emit_program(*one, library), "_" + target.name)) + '\n';
        list += only_if(target.builds_if, fmt::format("    &network_{},\n", target.name));
        conditions.insert(target.builds_if);
    }
    if (!conditions.contains(""))
        sections += only_if(fmt::format("!({})", fmt::join(conditions, " || ")),
                            "#error \"none of this file's platforms suits this compiler; add portable\"\n");
    return sections + "static const program *const programs[] = {\n" + list + "    NULL,\n};\n";
}

} // namespace

std::string emit_source(const Plan &plan)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    std::string sizes;
    for (const NodeId id : plan.interface.arguments)
        sizes += fmt::format("{}, ", plan.graph[id].shape.elements());
    std::string entry_points = inference_functions(plan, "inference.c.in");
    for (size_t i = 0; i < plan.program.exports.size(); i++)
        entry_points += decompress_function(plan, plan.program.exports[i].node, "net_state", i);

    Library library;
    const std::string runtime = emit_runtime(library);
    return fill_skeleton(
        "source.c.in", arg("P", config.prefix), arg("version", INGOT_VERSION),
        arg("platform", fmt::to_string(fmt::join(target_names(plan), ","))), arg("runtime", runtime),
        arg("program", emit_programs(plan, library)), arg("sizes", sizes), arg("entry_points", entry_points),
        arg("linked_params", fill_skeleton("linked_params.c.in", arg("P", config.prefix),
                                           arg("params_bytes", plan.interface.params_bytes))));
}

std::vector<OutputFile> emit(const Plan &plan)
{
    if (plan.target.gpu)
        return emit_for_gpu(plan);
    const std::string &prefix = plan.graph.config.prefix;
    return {{prefix + ".h", emit_header(plan)}, {prefix + ".c", emit_source(plan)}};
}

} // namespace ingot
