#include "emit/api.h"

#include "emit/library.h"
#include "emit/writer.h"

namespace ingot {
namespace {

std::string size_macros(const Plan &plan)
{
    Writer out;
    for (const NodeId id : plan.interface.arguments) {
        const Node &node = plan.graph[id];
        const Shape &shape = node.shape;
        out.blank();
        out.comment(fmt::format("{} {}: {}.", node.is_output ? "Output" : "Input", node.name, shape.text()));
        for (const auto &[suffix, size] : {std::pair{"CHANNELS", shape.channels()},
                                           {"HEIGHT", shape.height()},
                                           {"WIDTH", shape.width()},
                                           {"SIZE", shape.elements()}})
            out.line("#define {}_{}_{} {}", plan.graph.config.prefix, node.name, suffix, size);
    }
    return out.text();
}

std::string params_struct(const Plan &plan)
{
    Writer out;
    out.open(fmt::format("struct {}Params {{", plan.graph.config.prefix));
    for (const ParamField &field : plan.interface.fields)
        out.line("{} {}[{}];{}", field.c_type, field.name, product(field.sizes),
                 field.sizes.size() > 1 ? fmt::format(" /* {} */", fmt::join(field.sizes, "x")) : "");
    if (plan.interface.fields.empty())
        out.line("char unused; /* C has no empty structs, and this network has no parameters */");
    out.close("};");
    return out.text();
}

} // namespace

std::string public_types(const Plan &plan)
{
    using fmt::arg;
    return fill_skeleton(
        "types.h.in", arg("P", plan.graph.config.prefix), arg("size_macros", size_macros(plan)),
        arg("params_bytes", plan.interface.params_bytes), arg("params_struct", params_struct(plan)));
}

std::string argument_table(const Plan &plan)
{
    Writer out;
    for (const NodeId id : plan.interface.arguments) {
        const Node &node = plan.graph[id];
        out.line(" *   {}Data: {}, {}", node.name, node.is_output ? "written" : "read", node.shape.text());
    }
    return out.text();
}

std::string tensor_parameters(const Plan &plan)
{
    std::string text;
    for (const NodeId id : plan.interface.arguments)
        text += fmt::format(", float *{}Data", plan.graph[id].name);
    return text;
}

std::string optional_functions(const Plan &plan)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    std::string optional;
    if (config.max_batch)
        optional +=
            fill_skeleton("batch.h.in", arg("P", config.prefix), arg("tensors", tensor_parameters(plan)),
                          arg("max_batch", *config.max_batch));
    for (const Launch &launch : plan.program.exports) {
        const Node &node = plan.graph[launch.node];
        optional += fill_skeleton("decompress.h.in", arg("P", config.prefix), arg("layer", node.name),
                                  arg("outputs", node.shape.channels()),
                                  arg("inputs", plan.graph.input_of(node).shape.elements()));
    }
    return optional;
}

std::string inference_functions(const Plan &plan, const std::string &skeleton)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    const auto function = [&](const char *suffix, const char *batch_parameter, const char *batch) {
        return fill_skeleton(skeleton, arg("P", config.prefix), arg("suffix", suffix),
                             arg("parameters", batch_parameter + tensor_parameters(plan)),
                             arg("pointers", tensor_arguments(plan, ", ")), arg("batch", batch),
                             arg("most", config.most_images()));
    };
    return function("", "", "1") + (config.max_batch ? function("Batch", ", ptrdiff_t batch", "batch") : "");
}

std::string tensor_arguments(const Plan &plan, std::string_view separator)
{
    std::vector<std::string> names;
    for (const NodeId id : plan.interface.arguments)
        names.push_back(plan.graph[id].name + "Data");
    return fmt::to_string(fmt::join(names, separator));
}

std::string decompress_function(const Plan &plan, NodeId layer, const char *state, size_t index)
{
    using fmt::arg;
    return fill_skeleton("decompress.c.in", arg("P", plan.graph.config.prefix), arg("state", state),
                         arg("index", index), arg("layer", plan.graph[layer].name));
}

} // namespace ingot
