#include "gpu/gpu.h"

#include "emit/api.h"
#include "emit/library.h"
#include "gpu/backend.h"
#include "gpu/program.h"

namespace ingot {
namespace gpu {
namespace {

using fmt::arg;

std::string replaced(std::string text, std::string_view from, std::string_view to)
{
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

/// templates/math.h is C. Metal has no static variables in functions, and its pointers name their memory.
std::string paste_math(Library &library)
{
    library.paste("runtime/base.h"); // of which the prelude has given all that a device needs
    return replaced(replaced(library.paste("templates/math.h"), "    static const ", "    const "),
                    "const float *", "LOCAL const float *");
}

std::string paste_all(Library &library, const std::vector<std::string> &paths)
{
    std::string text;
    for (const std::string &path : paths)
        text += library.paste(path);
    return text;
}

/// The device's code. Where the host shares the file, the formats bring their repackers.
std::string kernel_text(const Plan &plan, const Backend &backend, const ProgramText &program,
                        Library &library)
{
    std::string text =
        paste_all(library, {"runtime/gpu/" + backend.name + "_prelude.h", "runtime/gpu/lane.h"});
    text += paste_math(library);
    if (backend.one_source)
        text += library.paste("templates/formats/repack.h");
    if (!plan.program.formats.empty())
        text += paste_formats(plan.program.formats, library);
    for (const std::string &file : program.files)
        text += library.paste("templates/gpu/" + file + ".h");
    return text + program.kernels;
}

/// What a host that has a file of its own needs in place of the kernels.
std::string host_preamble(const Plan &plan, const std::string &kernels, Library &library)
{
    std::string text =
        fill_skeleton("metal_embed.in", arg("P", plan.graph.config.prefix), arg("source", kernels));
    text += paste_all(library, {"runtime/gpu/metal_host.h", "templates/formats/repack.h"});
    return plan.program.formats.empty() ? text : text + paste_formats(plan.program.formats, library);
}

std::string header_text(const Plan &plan, const Backend &backend)
{
    const Config &config = plan.graph.config;
    const std::string tensors = tensor_parameters(plan);
    std::string optional = optional_functions(plan);
    if (backend.one_source)
        optional += fill_skeleton("cuda_enqueue.h.in", arg("P", config.prefix), arg("tensors", tensors));
    return fill_skeleton(
        "gpu_header.h.in", arg("P", config.prefix), arg("version", INGOT_VERSION),
        arg("platform", backend.name),
        arg("build", fmt::format(fmt::runtime(backend.build), config.prefix + backend.host_extension)),
        arg("types", public_types(plan)), arg("net_bytes", plan.program.constant_bytes()),
        arg("engine_bytes", plan.arena.bytes() + scratch_bytes(plan.program.inference)),
        arg("argument_table", argument_table(plan)), arg("tensors", tensors), arg("optional", optional),
        arg("steps", plan.program.inference.size()));
}

/// The functions of the API whose names or parameters depend on the graph.
std::string entry_points(const Plan &plan, const Backend &backend)
{
    const Config &config = plan.graph.config;
    std::string text = inference_functions(plan, "gpu_inference.in");
    if (backend.one_source)
        text +=
            fill_skeleton("cuda_enqueue.in", arg("P", config.prefix), arg("tensors", tensor_parameters(plan)),
                          arg("pointers", tensor_arguments(plan, "}, {")));
    for (size_t i = 0; i < plan.program.inference.size(); i++)
        if (const NodeId layer = plan.program.inference[i].node; plan.graph[layer].is<op::QuantizedLinear>())
            text += decompress_function(plan, layer, "gpu_net", i);
    return text;
}

} // namespace
} // namespace gpu

std::vector<OutputFile> emit_for_gpu(const Plan &plan)
{
    using namespace gpu;
    const Backend &backend = backend_named(plan.target.name);
    const std::string &prefix = plan.graph.config.prefix;
    const ProgramText program = write_program(plan);
    std::vector<OutputFile> files = {{prefix + ".h", header_text(plan, backend)}};

    Library library;
    std::string text = kernel_text(plan, backend, program, library);
    if (!backend.one_source) {
        const std::string kernels = fill_skeleton("metal_kernels.in", arg("P", prefix),
                                                  arg("version", INGOT_VERSION), arg("kernels", text));
        files.push_back({prefix + ".metal", kernels});
        library = {};
        text = host_preamble(plan, kernels, library);
    }
    if (!plan.program.formats.empty())
        text += paste_all(library, {"templates/quant_inspect.h", "templates/quant_pack.h"});
    text += paste_all(library, {"runtime/gpu/" + backend.name + "_device.h", "runtime/gpu/engine.h"});
    files.push_back({prefix + backend.host_extension,
                     fill_skeleton("gpu_source.in", arg("P", prefix), arg("version", INGOT_VERSION),
                                   arg("platform", backend.name), arg("program", text + program.tables),
                                   arg("entry_points", entry_points(plan, backend)))});
    return files;
}

} // namespace ingot
