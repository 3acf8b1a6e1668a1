#include "support/quantized_cases.h"

#include <regex>

namespace ingot::test {

QuantizedCases::QuantizedCases(const std::vector<std::string> &activations)
    : text(fmt::format("Config Prefix=Case MaxBatch={}\n", images))
{
    for (const fs::path &folder : cases_in(root / "tests/vectors/quantized"))
        for (const std::string &kind : activations) {
            std::string name = folder.filename().string() + kind;
            std::erase(name, '_');
            std::string graph = slurp(folder / "case.graph");
            graph.insert(graph.find("Format="), "Activations=" + kind + " ");
            text += std::regex_replace(graph.substr(graph.find("Input ")), std::regex("Tensor=([xy])"),
                                       "Tensor=$1" + name);
            folders["y" + name] = folder;
            inputs["x" + name] = to_floats(slurp(folder / "x.f32"));
            expected["y" + name] = to_floats(slurp(folder / "y.f32"));
        }
}

std::string QuantizedCases::params(const Plan &plan) const
{
    std::string all(plan.interface.params_bytes, 0);
    for (const auto &[layer, folder] : folders) {
        const std::string bytes = slurp(folder / "params.bin");
        all.replace(plan.interface.field({.name = layer}, "Biases").offset, bytes.size(), bytes);
    }
    return all;
}

std::string wild_codebook(const std::string &format, Random &random)
{
    std::string book(2048, 0);
    for (char &byte : book)
        byte = static_cast<char>(format == "QuipD4" ? (random.between(0, 255) & 0xfb) | 1
                                                    : 4 * random.between(0, 63) + 2);
    return book;
}

} // namespace ingot::test
