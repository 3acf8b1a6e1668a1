#include "checkpoint/gguf.h"
#include "checkpoint/reader.h"
#include "support/text.h"

namespace ingot {
namespace {

/// In GGUF the architecture fixes the activation, unless a key overrides it.
const std::map<std::string, std::string_view> architectures_by_activation = {
    {"silu",
     "llama llama4 baichuan command-r cohere2 deci deepseek deepseek2 exaone exaone4 granite internlm2 "
     "minicpm minicpm3 mistral3 olmo olmo2 orion qwen qwen2 qwen2vl qwen3 qwen3vl smollm3 stablelm xverse"},
    {"gelu_pytorch_tanh", "gemma gemma2 gemma3"}};

std::string activation_of(const GgufMetadata &metadata)
{
    const auto named = metadata.find("general.architecture");
    if (named == metadata.end())
        fail("there is no general.architecture to tell the MLP's activation");
    const std::string &architecture = named->second;
    const std::string stated = architecture + ".hidden_activation";
    for (const auto &[key, value] : metadata)
        if (key != stated && key.starts_with(architecture + "."))
            for (const char *word : {"activation", "swiglu"})
                if (key.contains(word))
                    fail("ingot does not know what the setting {} does to the MLP", in_quotes(key));
    // llama.cpp may mean either form of GELU by "gelu", so only this one can be taken at its word.
    if (const auto found = metadata.find(stated); found != metadata.end()) {
        if (found->second != "silu")
            fail("ingot cannot reproduce the activation {}", in_quotes(found->second));
        return found->second;
    }
    for (const auto &[activation, names] : architectures_by_activation)
        if (std::ranges::contains(split(names, ' '), architecture))
            return activation;
    fail("ingot does not know the activation of the architecture {}; take the layers with --layer",
         in_quotes(architecture));
}

GatedMlp mlp_of(const TensorStore &tensors, const GgufMetadata &metadata, Int block)
{
    const std::string stem = fmt::format("blk.{}.ffn_", block);
    if (tensors.find(stem + "gate.weight") == nullptr)
        fail("block {} has no gated MLP, for there is no {}gate.weight", block, stem);
    tensors.expect_only(stem, {"gate.weight", "gate.bias", "up.weight", "up.bias", "down.weight", "down.bias",
                               "norm.weight", "norm.bias"});
    return {stem + "gate", stem + "up", stem + "down", activation_of(metadata)};
}

} // namespace

Checkpoint open_gguf(const std::filesystem::path &path)
{
    Gguf gguf = read_gguf(path);
    Checkpoint checkpoint{std::move(gguf.tensors)};
    checkpoint.mlp = [metadata = std::move(gguf.metadata)](const TensorStore &tensors, Int block) {
        return mlp_of(tensors, metadata, block);
    };
    return checkpoint;
}

} // namespace ingot
