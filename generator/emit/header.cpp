#include "emit/emit.h"

#include "emit/api.h"

namespace ingot {
namespace {

/// Room in the caller's memory for the runtime's own structs, and to align each block.
constexpr Int state_bytes = 2 * kib;
constexpr Int thread_state_bytes = 512;

/// What the header promises must hold whichever platform NetCreate takes.
struct Needs {
    Int net = 0, margin = 0, packing = 0, arena = 0, scratch = 0, steps = 0;
};

Needs greatest_needs(const Plan &plan)
{
    Needs most;
    for (const Plan *one : candidates(plan))
        most = {std::max(most.net, one->program.constant_bytes()),
                std::max(most.margin, fetch_margin(one->target)),
                std::max(most.packing, scratch_bytes(one->program.packing)),
                std::max(most.arena, one->arena.bytes()),
                std::max(most.scratch, scratch_bytes(one->program.inference)),
                std::max<Int>(most.steps, std::ssize(one->program.inference))};
    return most;
}

} // namespace

std::string emit_header(const Plan &plan)
{
    using fmt::arg;
    const Config &config = plan.graph.config;
    const Needs needs = greatest_needs(plan);
    return fill_skeleton("header.h.in", arg("P", config.prefix), arg("version", INGOT_VERSION),
                         arg("platform", fmt::to_string(fmt::join(target_names(plan), ","))),
                         arg("types", public_types(plan)), arg("net_bytes", needs.net),
                         arg("arena_bytes", needs.arena), arg("scratch_bytes", needs.scratch),
                         arg("net_memory", state_bytes + needs.net + needs.margin + needs.packing),
                         arg("engine_memory", state_bytes + needs.arena),
                         arg("thread_memory", thread_state_bytes + needs.scratch),
                         arg("argument_table", argument_table(plan)), arg("tensors", tensor_parameters(plan)),
                         arg("optional", optional_functions(plan)), arg("steps", needs.steps));
}

} // namespace ingot
