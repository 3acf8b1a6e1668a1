#include "emit/emit.h"

#include "emit/writer.h"

namespace ingot {
namespace {

/// Room in the caller's memory for the runtime's own structs, and to align each block.
constexpr Int state_bytes = 2 * kib;
constexpr Int thread_state_bytes = 512;

/// What the header promises must hold whichever platform NetCreate takes.
struct Needs {
    Int net = 0, packing = 0, arena = 0, scratch = 0, steps = 0;
};

Needs greatest_needs(const Plan &plan)
{
    Needs most;
    for (const Plan *one : candidates(plan))
        most = {std::max(most.net, one->program.constant_floats * float_bytes),
                std::max(most.packing, scratch_bytes(one->program.packing)),
                std::max(most.arena, one->arena.floats * float_bytes),
                std::max(most.scratch, scratch_bytes(one->program.inference)),
                std::max<Int>(most.steps, std::ssize(one->program.inference))};
    return most;
}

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

std::string emit_header(const Plan &plan)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    const Needs needs = greatest_needs(plan);
    return fill_skeleton("header.h.in", arg("P", config.prefix), arg("version", INGOT_VERSION),
                         arg("platform", fmt::to_string(fmt::join(target_names(plan), ","))),
                         arg("types", public_types(plan)), arg("net_bytes", needs.net),
                         arg("arena_bytes", needs.arena), arg("scratch_bytes", needs.scratch),
                         arg("net_memory", state_bytes + needs.net + needs.packing),
                         arg("engine_memory", state_bytes + needs.arena),
                         arg("thread_memory", thread_state_bytes + needs.scratch),
                         arg("argument_table", argument_table(plan)), arg("tensors", tensor_parameters(plan)),
                         arg("optional", optional_functions(plan)), arg("steps", needs.steps));
}

} // namespace ingot
