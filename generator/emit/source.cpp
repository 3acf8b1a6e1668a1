#include "emit/emit.h"

#include "gpu/gpu.h"

namespace ingot {

std::string emit_source(const Plan &plan)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    std::string pointers;
    std::string sizes;
    for (const NodeId id : plan.interface.arguments) {
        pointers += fmt::format(", {}Data", plan.graph[id].name);
        sizes += fmt::format("{}, ", plan.graph[id].shape.elements());
    }
    const auto entry_point = [&](const char *suffix, const char *batch_parameter, const char *batch) {
        return fill_skeleton("inference.c.in", arg("P", config.prefix), arg("suffix", suffix),
                             arg("parameters", batch_parameter + tensor_parameters(plan)),
                             arg("pointers", pointers), arg("batch", batch),
                             arg("most", config.most_images()));
    };
    std::string entry_points = entry_point("", "", "1");
    if (config.max_batch)
        entry_points += entry_point("Batch", ", ptrdiff_t batch", "batch");
    for (size_t i = 0; i < plan.program.exports.size(); i++)
        entry_points += fill_skeleton("decompress.c.in", arg("P", config.prefix), arg("index", i),
                                      arg("layer", plan.graph[plan.program.exports[i].node].name));

    Library library;
    const std::string runtime = library.paste("runtime/engine.h");
    return fill_skeleton("source.c.in", arg("P", config.prefix), arg("version", INGOT_VERSION),
                         arg("platform", plan.target.name), arg("runtime", runtime),
                         arg("program", emit_program(plan, library)), arg("sizes", sizes),
                         arg("entry_points", entry_points));
}

std::vector<OutputFile> emit(const Plan &plan)
{
    if (plan.target.gpu)
        return emit_for_gpu(plan);
    const std::string &prefix = plan.graph.config.prefix;
    return {{prefix + ".h", emit_header(plan)}, {prefix + ".c", emit_source(plan)}};
}

} // namespace ingot
