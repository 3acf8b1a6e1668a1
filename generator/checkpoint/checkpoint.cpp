#include "checkpoint/checkpoint.h"

#include "checkpoint/reader.h"
#include "support/columns.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/text.h"

#include <set>

namespace ingot {
namespace {

namespace fs = std::filesystem;

std::string extension(const fs::path &path) { return lower_case(path.extension().string()); }

Checkpoint open_checkpoint(const fs::path &path)
{
    return fs::is_directory(path) || extension(path) == ".safetensors" ? open_folder(path) : open_gguf(path);
}

/// Puts block 2 before block 10.
std::string natural_key(std::string_view name)
{
    constexpr size_t digits = 10;
    std::string key;
    for (const std::string_view word : split(name, '.')) {
        if (!word.empty() && word.size() < digits &&
            word.find_first_not_of("0123456789") == std::string::npos)
            key.append(digits - word.size(), '0');
        key.append(word).push_back('.');
    }
    return key.append(name);
}

std::string without(const std::string &name, std::string_view ending)
{
    return name.substr(0, name.size() - (name.ends_with(ending) ? ending.size() : 0));
}

/// Each layer's name, with the tensor that has its weights.
using LayerIndex = std::map<std::string, const StoredTensor *>;

LayerIndex index_layers(const Checkpoint &checkpoint)
{
    const std::vector<std::string> names = checkpoint.tensors.names_from("");
    LayerIndex layers;
    for (const std::string &name : names)
        if (!checkpoint.codes.empty() && name.ends_with(checkpoint.codes))
            layers[without(name, checkpoint.codes)] = checkpoint.tensors.find(name);
    for (const std::string &name : names) {
        const StoredTensor *tensor = checkpoint.tensors.find(name);
        if (tensor->sizes.size() > 1 && !layers.contains(name.substr(0, name.rfind('.'))))
            layers.emplace(without(name, ".weight"), tensor);
    }
    return layers;
}

std::vector<std::string> describe(const Checkpoint &checkpoint, const std::string &name,
                                  const StoredTensor &weights)
{
    try {
        const Layer layer = checkpoint.layer(checkpoint.tensors, name);
        return {name, layer.format, std::to_string(layer.inputs), std::to_string(layer.outputs),
                std::to_string(weights.bytes.size())};
    } catch (const UserError &error) {
        return {name, weights.type, "", "", "", fmt::format("cannot be imported: {}", error.what())};
    }
}

/// Writes the graph of some of a checkpoint's layers.
class Importer {
public:
    explicit Importer(const Checkpoint &checkpoint)
        : checkpoint_(checkpoint), index_(index_layers(checkpoint))
    {
    }

    void layers(const std::vector<std::string> &names)
    {
        Progress progress("Importing", std::ssize(names));
        std::set<std::string> taken;
        for (const std::string &given : names) {
            const std::string name = without(given, ".weight");
            if (!taken.insert(name).second)
                fail("the layer {} is chosen twice", in_quotes(name));
            const Layer layer = read(name);
            const std::string to = writer.fresh_name(names.size() == 1 ? "y" : name);
            const std::string from = writer.fresh_name(names.size() == 1 ? "x" : name + "_in");
            writer.statement(fmt::format("Input ToTensor={} Channels={}", from, layer.inputs));
            write(name, layer, from, to);
            writer.statement("Output FromTensor=" + to);
            progress.advance(1);
        }
    }

    void mlp(Int block)
    {
        static const std::map<std::string, std::string> kinds = {{"silu", "SiLU"},
                                                                 {"swish", "SiLU"},
                                                                 {"gelu", "GELU"},
                                                                 {"gelu_pytorch_tanh", "GELUTanh"},
                                                                 {"relu", "ReLU"}};
        const GatedMlp mlp = checkpoint_.mlp(checkpoint_.tensors, block);
        if (!kinds.contains(mlp.activation))
            fail("the MLP's activation is {}, which ingot cannot reproduce; take the layers with --layer",
                 in_quotes(mlp.activation));
        const Layer gate = read(mlp.gate), up = read(mlp.up), down = read(mlp.down);
        if (up.inputs != gate.inputs || up.outputs != gate.outputs || down.inputs != gate.outputs)
            fail(
                "the MLP's layers do not fit together: gate is {} -> {}, up is {} -> {} and down is {} -> {}",
                gate.inputs, gate.outputs, up.inputs, up.outputs, down.inputs, down.outputs);
        writer.statement(fmt::format("Input ToTensor=x Channels={}", gate.inputs));
        write(mlp.gate, gate, "x", "gate");
        write(mlp.up, up, "x", "up");
        writer.statement("Activation FromTensor=gate ToTensor=open Kind=" + kinds.at(mlp.activation));
        writer.statement("Mul FromTensor1=open FromTensor2=up ToTensor=hidden");
        write(mlp.down, down, "hidden", "y");
        writer.statement("Output FromTensor=y");
    }

    ModelWriter writer;

private:
    Layer read(const std::string &name) const
    {
        if (!index_.contains(name)) {
            std::vector<std::string> names;
            for (const auto &[known, weights] : index_)
                names.push_back(known);
            const std::string hint = suggestion(name, names);
            fail("there is no layer {}{}", in_quotes(name),
                 hint.empty() ? "; `ingot list` shows them" : hint);
        }
        try {
            return checkpoint_.layer(checkpoint_.tensors, name);
        } catch (const UserError &error) {
            fail("cannot import {}: {}", name, error.what());
        }
    }

    void write(const std::string &name, const Layer &layer, std::string from, const std::string &last)
    {
        for (const Stage &stage : layer.stages) {
            const std::string to =
                &stage == &layer.stages.back() ? last : writer.fresh_name(last + "_" + stage.role);
            writer.statement(fmt::format("{} FromTensor={} ToTensor={}{}{}", stage.statement, from, to,
                                         stage.keys.empty() ? "" : " ", stage.keys),
                             stage.remark.empty() ? name : name + ": " + stage.remark);
            for (const auto &[suffix, bytes] : stage.fields)
                writer.field(to + suffix, bytes());
            from = to;
        }
    }

    const Checkpoint &checkpoint_;
    LayerIndex index_;
};

} // namespace

bool is_checkpoint(const std::string &path)
{
    static const std::set<std::string> extensions = {".gguf", ".safetensors", ".pt", ".pth", ".ckpt", ".h5"};
    std::error_code error;
    return fs::is_directory(path, error) || extensions.contains(extension(path)) ||
           (fs::is_regular_file(path, error) && MappedFile(path).bytes().starts_with("GGUF"));
}

std::string list_checkpoint(const std::string &path)
{
    const Checkpoint checkpoint = open_checkpoint(path);
    std::map<std::string, std::vector<std::string>> sorted;
    for (const auto &[name, weights] : index_layers(checkpoint))
        sorted[natural_key(name)] = describe(checkpoint, name, *weights);
    std::vector<std::vector<std::string>> rows = {{"layer", "format", "inputs", "outputs", "bytes"}};
    for (auto &[key, row] : sorted)
        rows.push_back(std::move(row));
    return in_columns(rows, "<<>>><");
}

Model import_checkpoint(const LoadOptions &options)
{
    const Checkpoint checkpoint = open_checkpoint(options.path);
    Importer importer(checkpoint);
    in_file(options.path, [&] {
        if (options.mlp.has_value() != options.layers.empty())
            fail("choose either layers with --layer NAME, or an MLP with --mlp BLOCK; `ingot list` shows the "
                 "layers");
        if (options.mlp)
            importer.mlp(*options.mlp);
        else
            importer.layers(options.layers);
    });
    const fs::path path = fs::absolute(options.path).lexically_normal();
    return importer.writer.finish(options.prefix, options.max_batch,
                                  (path.has_filename() ? path : path.parent_path()).filename().string());
}

} // namespace ingot
