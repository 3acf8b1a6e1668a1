#include "checkpoint/reader.h"
#include "quip_codebooks.h"
#include "support/text.h"

#include <array>
#include <bit>

namespace ingot {
namespace {

struct Codebook {
    std::string_view name, format, code_type;
    std::string (*table)();
};

constexpr std::array<Codebook, 3> codebooks = {{{"D4", "QuipD4", "U8", d4_codebook},
                                                {"E8P12", "QuipE8P", "I16", e8p_codebook},
                                                {"HI", "QuipHI", "I32", nullptr}}};

struct QuipSettings {
    const Codebook *codebook = nullptr;
    bool use_rand = true, per_channel = false, merge_suv = false;
};

QuipSettings read_quip_settings(const Json &json)
{
    // Rescaling ends up in SU, and only the residual codebooks, which are refused, use opt_resid_scale.
    expect_only_settings(json,
                         "quant_method codebook codesz idx_dtype use_rand per_channel merge_suv rescale_WH "
                         "opt_resid_scale modules_to_not_convert");
    const std::string &name = json.at("codebook").string();
    const Codebook *codebook = find_named(codebooks, name);
    if (codebook == nullptr)
        fail("ingot has no kernel for the codebook {}, only for D4, E8P12 and HI", in_quotes(name));
    const Int weights = find_named(formats(), codebook->format)->input_multiple;
    // HI calls each of a word's eight weights a code.
    if (const Json *size = json.find("codesz"); size != nullptr && name != "HI" && size->integer() != weights)
        fail("codesz is {}, but a code of {} has {} weights", size->integer(), name, weights);
    return {codebook, json.flag("use_rand", true), json.flag("per_channel", false),
            json.flag("merge_suv", false)};
}

/// What lies on one side of the codes: SU and had_left, or SV and had_right.
struct Side {
    Int padded = 0, size = 0;
    const StoredTensor *signs = nullptr, *factor = nullptr;
};

Side read_side(const QuipSettings &settings, const TensorStore &tensors, const std::string &signs_name,
               const std::string &factor_name, Int padded)
{
    Side side{padded, padded, settings.merge_suv ? tensors.find(signs_name) : &tensors.at(signs_name)};
    const Int odd = padded >> std::countr_zero(static_cast<uint64_t>(padded));
    if (odd > 1 && !settings.use_rand)
        fail("without use_rand, a size of {} is rotated by a Hadamard matrix of order {} that the checkpoint "
             "does not store",
             padded, 4 * odd);
    if (odd > 1)
        side.factor = &tensors.at(factor_name).expect_floats({odd, odd});
    else if (tensors.find(factor_name) != nullptr)
        fail("{} is stored, but a size of {} has no factor", factor_name, padded);
    if (!settings.use_rand) {
        if (side.signs == nullptr)
            fail("without use_rand or {}, nothing tells whether the size {} is padded", signs_name, padded);
        side.size = product(side.signs->sizes);
        if (side.size > padded || side.size <= padded / 2)
            fail("{} has {} values, which are not padded to {}", signs_name, side.size, padded);
    }
    return side;
}

Stage scale_stage(const char *role, Int count, const StoredTensor *scales, const StoredTensor *shifts)
{
    return {role,
            "Scale",
            "",
            {{"Scales", floats_or(scales, count, 1)}, {"Shifts", floats_or(shifts, count, 0)}}};
}

Stage rotation_stage(const Side &side, bool of_input)
{
    Stage stage{of_input ? "left" : "right", "Hadamard",
                fmt::format("ToChannels={}", of_input ? side.padded : side.size)};
    if (side.factor != nullptr) {
        stage.keys +=
            fmt::format(" FactorSize={}{}", side.factor->sizes[0], of_input ? " Transpose=Yes" : "");
        stage.fields["Factor"] = [factor = side.factor] { return factor->float32(); };
    }
    return stage;
}

Layer quip_layer(const QuipSettings &settings, const TensorStore &tensors, const std::string &name)
{
    tensors.expect_only(name + ".",
                        {"Qidxs", "Wscale", "SU", "SV", "had_left", "had_right", "bias", "weight"});
    const Format &format = *find_named(formats(), settings.codebook->format);
    const StoredTensor &codes = tensors.at(name + ".Qidxs").expect_matrix();
    const StoredTensor &scale = tensors.at(name + ".Wscale");
    const StoredTensor *bias = tensors.find(name + ".bias"), *placeholder = tensors.find(name + ".weight");
    if (placeholder != nullptr && product(placeholder->sizes) > 1)
        fail("{} should be a placeholder of one value", placeholder->name);
    const Side in = read_side(settings, tensors, name + ".SU", name + ".had_left",
                              codes.sizes[1] * format.input_multiple);
    const Side out = read_side(settings, tensors, name + ".SV", name + ".had_right", codes.sizes[0]);

    Stage multiply = quantized_stage(format, in.padded, out.padded, nullptr);
    multiply.fields["Codes"] = unchanged(codes.expect(settings.codebook->code_type, codes.sizes));
    if (settings.codebook->table != nullptr)
        multiply.fields["Codebook"] = settings.codebook->table;
    multiply.fields["Scale"] = constant_floats(1, 1);
    if (!settings.per_channel) {
        scale.expect_floats(std::vector<Int>(scale.sizes.size(), 1));
        multiply.fields["Scale"] = [&scale] { return scale.float32(); };
    }

    Layer layer{format.name, in.size, out.size};
    if (in.signs != nullptr)
        layer.stages.push_back(scale_stage("su", in.size, in.signs, nullptr));
    layer.stages.push_back(rotation_stage(in, true));
    layer.stages.push_back(multiply);
    if (settings.per_channel)
        layer.stages.push_back(scale_stage("scaled", out.padded, &scale, nullptr));
    layer.stages.push_back(rotation_stage(out, false));
    if (out.signs != nullptr || bias != nullptr)
        layer.stages.push_back(scale_stage("sv", out.size, out.signs, bias));
    return layer;
}

} // namespace

LayerReader quip_reader(const Json &settings)
{
    return std::bind_front(quip_layer, read_quip_settings(settings));
}

} // namespace ingot
