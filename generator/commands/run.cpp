#include "commands/arrays.h"

#include "host/network.h"

namespace ingot {

Outcome run_command(const Request &request)
{
    const ModelWithInputs loaded = load_with_inputs(request, false);
    std::vector<std::pair<const Node *, std::string>> wanted;
    for (const std::string &option : request.outputs) {
        const NamedFile file = split_option(option);
        wanted.emplace_back(
            &loaded.find(file.name, [](const Node &node) { return node.is_output; }, "output"), file.path);
    }
    const Plan plan = plan_model(loaded.model, request, "native");
    LoadedNetwork network(plan, *loaded.model.params, request.threads);
    network.set_inputs(loaded.inputs, loaded.images);
    network.infer();

    Tensors outputs = network.outputs();
    std::vector<OutputFile> files;
    for (const auto &[node, path] : wanted)
        files.push_back({path, format_npy({loaded.as_known(*node).sizes, outputs[node->name]})});
    write_files(".", files);
    return {};
}

} // namespace ingot
