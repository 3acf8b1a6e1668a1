#include "checkpoint/reader.h"
#include "graph/limits.h"
#include "support/bytes.h"
#include "support/text.h"

#include <fmt/ranges.h>
#include <set>

namespace ingot {
namespace {

/// Settings that tell how the model was quantized, or which kernel to run it with.
const std::string history =
    "desc_act sym static_groups true_sequential damp_percent damp_auto_increment act_group_aware mse lm_head "
    "model_name_or_path model_file_base_name dataset tokenizer batch_size pad_token_id model_seqlen "
    "block_name_to_quantize module_name_preceding_first_block modules_in_block_to_quantize cache_block_outputs "
    "use_cuda_fp16 use_exllama disable_exllama exllama_config max_input_length backend";

struct Settings {
    std::set<Int> bits, group_sizes; ///< all that a layer may have
    bool zeros_v2 = false;
    bool act_order = false;
    bool from_gptqmodel = false;
};

void read_sizes(const Json &json, Settings &settings)
{
    if (const Json *bits = json.find("bits")) {
        if (find_named(formats(), fmt::format("GPTQ{}", bits->integer())) == nullptr)
            fail("bits is {}, but GPTQ has 2, 3, 4 or 8", bits->integer());
        settings.bits.insert(bits->integer());
    }
    if (const Json *size = json.find("group_size")) {
        if (size->integer() != -1 && (size->integer() < 1 || size->integer() > limits::integer))
            fail("group_size is {}, but must be -1, or from 1 to 2^31 - 1", size->integer());
        settings.group_sizes.insert(size->integer() == -1 ? limits::integer : size->integer());
    }
    constexpr size_t most_group_sizes = 64;
    if (settings.group_sizes.size() > most_group_sizes)
        fail("there are more than {} different group sizes", most_group_sizes);
}

/// The one value of the keys, which are the old and new names of a setting. The first choice is the default.
std::string choice(const Json &json, const std::vector<std::string> &keys,
                   const std::vector<std::string> &choices)
{
    std::set<std::string> values;
    for (const std::string &key : keys)
        if (const Json *found = json.find(key)) {
            if (!std::ranges::contains(choices, lower_case(found->string())))
                fail("{} is {}, a layout that ingot does not read; it reads {}", key,
                     in_quotes(found->string()), fmt::join(choices, " and "));
            values.insert(lower_case(found->string()));
        }
    if (values.size() > 1)
        fail("{} disagree", fmt::join(keys, " and "));
    return values.empty() ? choices.front() : *values.begin();
}

bool names_gptqmodel(const Json &json)
{
    const Json *meta = json.find("meta");
    const Json *writers = meta != nullptr ? meta->find("quantizer") : nullptr;
    const auto is_it = [](const Json &writer) { return lower_case(writer.text).starts_with("gptqmodel"); };
    return writers != nullptr && (is_it(*writers) || std::ranges::any_of(writers->children, is_it));
}

Settings read_settings(const Json &json)
{
    Settings settings;
    choice(json, {"quant_method", "method"}, {"gptq"});
    choice(json, {"pack_dtype"}, {"int32"});
    settings.zeros_v2 = choice(json, {"checkpoint_format", "format"}, {"gptq", "gptq_v2"}) == "gptq_v2";
    if (json.flag("is_marlin_format", false))
        fail("is_marlin_format is set, and ingot does not read that layout");
    expect_only_settings(json, "bits group_size quant_method method checkpoint_format format pack_dtype "
                               "is_marlin_format dynamic meta " +
                                   history);
    settings.from_gptqmodel = names_gptqmodel(json);
    settings.act_order = json.flag("desc_act", false);
    read_sizes(json, settings);
    if (settings.bits.empty())
        fail("the setting 'bits' is missing");
    if (settings.group_sizes.empty())
        settings.group_sizes.insert(limits::integer);
    // The keys are Python's regular expressions. A layer's shapes tell which values it got.
    if (const Json *dynamic = json.find("dynamic"))
        for (const Json &overrides : dynamic->members()) {
            expect_only_settings(overrides, "bits group_size " + history);
            read_sizes(overrides, settings);
        }
    return settings;
}

Int bits_of(const Settings &settings, const StoredTensor &zeros, Int outputs)
{
    for (const Int bits : settings.bits)
        if (outputs * bits == zeros.sizes[1] * 32)
            return bits;
    fail("{} has {} columns, which does not fit {} outputs of {} bits", zeros.name, zeros.sizes[1], outputs,
         fmt::join(settings.bits, " or "));
}

Int group_size_of(const Settings &settings, Int inputs, Int groups)
{
    std::set<Int> fitting;
    for (const Int size : settings.group_sizes)
        if (ceil_div(inputs, size) == groups)
            fitting.insert(std::min(size, inputs));
    if (fitting.size() != 1)
        fail("{} groups of {} inputs fit {} group_size of the configuration", groups, inputs,
             fitting.empty() ? "no" : "more than one");
    return *fitting.begin();
}

/// Checkpoints from before act-order have no g_idx.
void check_group_index(const StoredTensor &stored, Int inputs, Int group_size)
{
    std::vector<Int> members(ceil_div(inputs, group_size));
    for (const uint32_t group : from_bytes<uint32_t>(stored.bytes))
        if (group >= members.size() || ++members[group] > group_size)
            fail("{} does not make {} groups of up to {} inputs", stored.name, members.size(), group_size);
}

/// A word with 1 in each item. `bits` divides 32.
uint32_t ones(Int bits) { return ~uint32_t{0} / ((1U << bits) - 1); }

bool has_item_of_all_ones(const StoredTensor &zeros, Int bits)
{
    return std::ranges::any_of(from_bytes<uint32_t>(zeros.bytes), [&](uint32_t word) {
        for (Int i = 1; i < bits; i++)
            word &= word >> 1;
        return (word & ones(bits)) != 0;
    });
}

/// GPTQModel makes V1 by subtracting from whole words, so a true zero of 0 borrows from the next item.
FieldReader without_borrows(const StoredTensor &zeros, Int bits)
{
    return [&zeros, bits] {
        std::vector<uint32_t> words = from_bytes<uint32_t>(zeros.bytes);
        for (uint32_t &word : words)
            word += ones(bits);
        return to_bytes(words);
    };
}

Layer gptq_layer(const Settings &settings, const TensorStore &tensors, const std::string &name)
{
    tensors.expect_only(name + ".", {"qweight", "qzeros", "scales", "g_idx", "bias"});
    const StoredTensor &codes = tensors.at(name + ".qweight").expect_matrix();
    const StoredTensor &zeros = tensors.at(name + ".qzeros").expect_matrix();
    const StoredTensor *index = tensors.find(name + ".g_idx");
    const Int outputs = codes.sizes[1], groups = zeros.sizes[0];
    const Int bits = bits_of(settings, zeros, outputs);
    const Int inputs = ceil_div(codes.sizes[0] * 32, bits);
    const Int group_size = group_size_of(settings, inputs, groups);
    const Format &format = *find_named(formats(), fmt::format("GPTQ{}", bits));
    if (index == nullptr && settings.act_order)
        fail("desc_act is set, but {}.g_idx is missing", name);
    if (index != nullptr)
        check_group_index(index->expect("I32", {inputs}), inputs, group_size);

    Stage stage = quantized_stage(format, inputs, outputs, tensors.find(name + ".bias"));
    stage.fields["GroupIndex"] = index != nullptr ? unchanged(*index) : [=] {
        return to_bytes(plain_group_index(inputs, group_size));
    };
    stage.fields["Qweight"] = unchanged(codes.expect("I32", codes.sizes));
    stage.fields["Qzeros"] = unchanged(zeros.expect("I32", zeros.sizes));
    stage.fields["Scales"] = unchanged(tensors.at(name + ".scales").expect("F16", {groups, outputs}));
    const bool borrows =
        settings.from_gptqmodel && !settings.zeros_v2 && bits != 3 && has_item_of_all_ones(zeros, bits);
    if (borrows) {
        stage.fields["Qzeros"] = without_borrows(zeros, bits);
        stage.remark = "Qzeros is converted from GPTQModel's V1";
    }
    if (groups > 1)
        stage.keys += fmt::format(" GroupSize={}", group_size);
    if (settings.zeros_v2 || borrows)
        stage.keys += " Zeros=V2";
    return {format.name, inputs, outputs, {stage}};
}

} // namespace

LayerReader gptq_reader(const Json &settings) { return std::bind_front(gptq_layer, read_settings(settings)); }

} // namespace ingot
