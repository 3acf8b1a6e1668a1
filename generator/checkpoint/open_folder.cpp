#include "checkpoint/reader.h"
#include "checkpoint/safetensors.h"
#include "support/files.h"
#include "support/text.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// The settings of the language model, which a multimodal model keeps one level down.
const Json &text_config(const Json &config)
{
    const Json *inner = config.find("text_config");
    return inner != nullptr ? *inner : config;
}

std::string model_type(const Json &config)
{
    const Json *type = text_config(config).find("model_type");
    return type != nullptr ? type->string() : "";
}

std::string activation_of(const Json &config)
{
    const Json &settings = text_config(config);
    for (const char *key :
         {"swiglu_limit", "mlp_multipliers", "activation_sparsity_pattern", "hidden_act_param"})
        if (settings.find(key) != nullptr)
            fail("ingot does not know what {} in config.json does to the MLP", key);
    for (const char *key : {"hidden_activation", "hidden_act", "activation_function"})
        if (const Json *found = settings.find(key)) {
            // The first Gemma configurations say "gelu" for a model that was trained with the tanh form.
            const bool misnamed = found->string() == "gelu" && model_type(config) == "gemma";
            return misnamed ? "gelu_pytorch_tanh" : found->string();
        }
    fail("there is no config.json with hidden_act to tell the MLP's activation");
}

GatedMlp mlp_of(const TensorStore &tensors, const Json &config, Int block)
{
    const std::string middle = fmt::format(".{}.mlp.", block);
    std::string stem;
    for (const std::string &name : tensors.names_from("")) {
        const size_t at = name.find(middle + "gate_proj.");
        if (at == std::string::npos || name.starts_with("vis") || name.starts_with("model.vis"))
            continue;
        const std::string found = name.substr(0, at) + middle;
        if (!stem.empty() && found != stem)
            fail("block {} could be {} or {}; take the layers with --layer", block, stem, found);
        stem = found;
    }
    if (stem.empty())
        fail("block {} has no gated MLP, for no layer's name ends in {}gate_proj", block, middle);
    GatedMlp mlp{stem + "gate_proj", stem + "up_proj", stem + "down_proj", activation_of(config)};
    for (const std::string &name : tensors.names_from(stem))
        if (!name.starts_with(mlp.gate + ".") && !name.starts_with(mlp.up + ".") &&
            !name.starts_with(mlp.down + "."))
            fail("ingot does not know what the tensor {} does", name);
    return mlp;
}

void use_quantizer(Checkpoint &checkpoint, const Json &settings)
{
    const Json *method = settings.find("quant_method");
    const bool quip = method != nullptr && lower_case(method->string()) == "quip";
    checkpoint.layer = quip ? quip_reader(settings) : gptq_reader(settings);
    checkpoint.codes = quip ? ".Qidxs" : ".qweight";
}

/// Writers keep the settings in up to three files, and any of them may have one that the others lack.
Json quantizer_settings(const fs::path &folder, const Json &config)
{
    Json merged{"the quantization settings", Json::Kind::Object};
    const auto merge = [&](const Json &more) {
        for (const char *key :
             {"bits", "group_size", "checkpoint_format", "format", "quant_method", "method", "pack_dtype",
              "is_marlin_format", "codebook", "use_rand", "per_channel", "desc_act", "merge_suv"}) {
            const Json *old = merged.find(key), *other = more.find(key);
            if (old != nullptr && other != nullptr && lower_case(old->text) != lower_case(other->text))
                fail("{} is {} here, but {} in another configuration file", key, in_quotes(other->text),
                     in_quotes(old->text));
        }
        std::ranges::copy_if(more.members(), std::back_inserter(merged.children),
                             [](const Json &setting) { return setting.kind != Json::Kind::Null; });
    };
    if (const Json *settings = config.find("quantization_config"))
        in_file(folder / "config.json", [&] { merge(*settings); });
    for (const char *name : {"quantize_config.json", "quantization_config.json"})
        if (fs::exists(folder / name)) {
            const Json settings = read_json(folder / name);
            in_file(folder / name, [&] { merge(settings); });
        }
    return merged;
}

void read_quantizer(Checkpoint &checkpoint, const fs::path &folder, const Json &config)
{
    if (config.find("quip_params") != nullptr)
        fail("{} is from the original quip-sharp, whose codes differ from those of QuIP-for-all",
             printable(folder.string()));
    if (const Json settings = quantizer_settings(folder, config); !settings.children.empty())
        return in_file(folder, [&] { use_quantizer(checkpoint, settings); });
    for (const std::string &name : checkpoint.tensors.names_from(""))
        if (name.ends_with(".qweight") || name.ends_with(".Qidxs"))
            fail("{} has quantized layers, but no quantize_config.json, quantization_config.json, or "
                 "quantization_config in config.json",
                 printable(folder.string()));
}

/// Transformers' Conv1D, which GPT-2 uses for these, stores the transpose of a Linear's weights.
bool may_be_transposed(const std::string &name)
{
    return name.ends_with(".c_attn") || name.ends_with(".q_attn") || name.ends_with(".c_fc") ||
           name.ends_with(".c_proj");
}

} // namespace

Checkpoint open_folder(const fs::path &path)
{
    Checkpoint checkpoint{read_safetensors(path)};
    const fs::path folder = folder_of(path);
    const Json config = fs::exists(folder / "config.json") ? read_json(folder / "config.json")
                                                           : Json{.kind = Json::Kind::Object};
    read_quantizer(checkpoint, folder, config);
    checkpoint.layer = [quantized = checkpoint.layer, codes = checkpoint.codes](const TensorStore &tensors,
                                                                                const std::string &name) {
        if (!codes.empty() && tensors.find(name + codes) != nullptr)
            return quantized(tensors, name);
        if (may_be_transposed(name))
            fail("float layers of this name may be Conv1D, whose weights are stored transposed");
        return plain_layer(tensors, name);
    };
    checkpoint.mlp = [config](const TensorStore &tensors, Int block) {
        return mlp_of(tensors, config, block);
    };
    return checkpoint;
}

void expect_only_settings(const Json &settings, std::string_view known)
{
    const std::vector<std::string_view> keys = split(known, ' ');
    for (const Json &setting : settings.members())
        if (setting.kind != Json::Kind::Null && !std::ranges::contains(keys, setting.name))
            fail("ingot does not know the setting {}; remove it if it does not change what the tensors mean",
                 in_quotes(setting.name));
}

} // namespace ingot
