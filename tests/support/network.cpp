#include "support/network.h"

#include "emit/emit.h"
#include "language/parse.h"

#include <cmath>
#include <doctest/doctest.h>
#include <ranges>

namespace ingot::test {
namespace {

/// Optimizing SIMDe takes a second, and pays only for a network with much to do. Inlined into
/// a register tile, it would take minutes. Quantized layers are slower to emulate, and run on more batches.
std::vector<std::string> emulation_flags(const Plan &plan)
{
    const double flops = std::ranges::fold_left(
        plan.program.inference | std::views::transform(&Launch::flops), 0.0, std::plus());
    const bool bytes = std::ranges::any_of(plan.graph.nodes, &Node::is<op::QuantizedLinear>);
    return {"-isystem", root / "tests/emulation", "-Wno-psabi", "-U__OPTIMIZE__",
            flops * real(plan.graph.config.most_images()) > (bytes ? 3e5 : 3e6) ? "-O1" : "-O0"};
}

/// Lets a C program call any network: API(NetCreate), INFER(engine, batch, array of tensors), and
/// QUANTIZED_LAYERS(macro of a name).
std::string glue(const Plan &plan)
{
    std::string tensors;
    for (size_t i = 0; i < plan.interface.arguments.size(); i++)
        tensors += fmt::format(", t[{}]", i);
    std::string layers;
    for (const Node &node : plan.graph.nodes)
        if (node.is<op::QuantizedLinear>())
            layers += fmt::format(" X({})", node.name);
    return fmt::format("#include \"{0}.h\"\n#define API(name) {0}##name\n#define QUANTIZED_LAYERS(X){3}\n"
                       "#define INFER(engine, batch, t) ((void)(batch), {0}EngineInference{1}{2}))\n",
                       plan.graph.config.prefix,
                       plan.graph.config.max_batch ? "Batch(engine, batch" : "(engine", tensors, layers);
}

} // namespace

Plan plan_for(const std::string &text, const std::string &platform)
{
    return make_plan(parse({"test.graph", text}), platform);
}

bool runs_here(const std::string &platform) { return choose_target({}, platform).runs_here(); }

std::set<std::string> native_and(const std::string &platform)
{
    return {choose_target({}, "native").name == platform ? platform : "native", platform};
}

bool thorough() { return setting("INGOT_THOROUGH", 0) != 0; }

bool sampled(Int index) { return thorough() || index % 2 == 0; }

bool sampled_on(const std::string &platform, Int index)
{
    // The lengths of their names give avx512 and avx512zen opposite halves.
    return (platform != "portable" && runs_here(platform)) || sampled(index + std::ssize(platform));
}

bool have_tools(const std::vector<std::string> &tools)
{
    return std::ranges::all_of(tools, [](const std::string &program) {
        const bool found = ingot::run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
        if (!found)
            fmt::print("SKIPPED: {} is not installed\n", program);
        return found;
    });
}

Network::Network(const std::string &text, const std::string &platform, const Toolchain &toolchain)
    : plan(plan_for(text, platform)), launcher(toolchain.launcher)
{
    write_files(folder.path, emit(plan));
    folder.write("glue.h", glue(plan));
    compiler_ = std::vector<std::string>{toolchain.compiler, "-std=c99", "-Wall",   "-Wextra",
                                         "-pedantic",        "-Werror",  "-pthread"} +
                toolchain.flags;
    const bool portable = target_names(plan).back() == "portable";
    const bool x86 = !portable && launcher.empty() && plan.target.name.starts_with("avx");
    const bool emulated =
        x86 && toolchain.emulate.value_or(!plan.target.runs_here() || setting("INGOT_EMULATE", 0) != 0);
    std::vector<std::string> build = {"-c", folder / (plan.graph.config.prefix + ".c"), "-o",
                                      folder / "network.o"};
    if (emulated)
        build.append_range(emulation_flags(plan));
    if (x86 && toolchain.compiler == "gcc")
        build.insert(build.end(), {"-include", emulated ? INGOT_BUILD "/tests/emulated.h"
                                                        : INGOT_BUILD "/tests/intrinsics.h"});
    must_run(compiler_ + build);
    compiler_.insert(compiler_.end(), {"-I", folder.path, folder / "network.o"});
    if (portable || emulated)
        compiler_.emplace_back("-lm");
}

std::string Network::link(const fs::path &source, const std::vector<std::string> &more_flags) const
{
    std::string program = folder / source.stem();
    std::vector<std::string> command = compiler_ + more_flags + std::vector<std::string>{"-o", program};
    command.insert(command.begin() + 1, source);
    if (!fs::exists(program))
        must_run(command);
    return program;
}

Tensors Network::run(const std::string &params, const Tensors &inputs, Int batch) const
{
    std::vector<std::string> command = {link(root / "tests/support/driver.c", {"-O0"}),
                                        folder.write("params", params), std::to_string(batch)};
    for (const NodeId id : plan.interface.arguments) {
        const Node &node = plan.graph[id];
        const std::string file = fmt::format("tensor{}", id);
        command.insert(command.end(),
                       {node.is_output ? "w" : "r",
                        node.is_output ? folder / file : folder.write(file, to_bytes(inputs.at(node.name))),
                        std::to_string(batch * node.shape.elements())});
    }
    must_run(launcher + command);
    Tensors outputs;
    for (const NodeId id : plan.interface.arguments)
        if (plan.graph[id].is_output)
            outputs[plan.graph[id].name] = to_floats(slurp(folder / fmt::format("tensor{}", id)));
    return outputs;
}

std::string difference(const Tensors &got, const Tensors &expected, double tolerance)
{
    REQUIRE(got.size() == expected.size());
    for (const auto &[name, wanted] : expected) {
        const std::vector<float> &values = got.at(name);
        REQUIRE(values.size() == wanted.size());
        float largest = 0;
        for (const float value : wanted)
            largest = std::max(largest, std::abs(value));
        for (size_t i = 0; i < values.size(); i++)
            if (!(std::abs(values[i] - wanted[i]) <= tolerance * largest))
                return fmt::format("{}[{}] is {}, not {}; the largest is {}", name, i, values[i], wanted[i],
                                   largest);
    }
    return "";
}

void check_close(const Tensors &got, const Tensors &expected, double tolerance)
{
    const std::string fault = difference(got, expected, tolerance);
    CHECK_MESSAGE(fault.empty(), fault);
}

} // namespace ingot::test
