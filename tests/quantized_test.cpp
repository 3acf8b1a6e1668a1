#include "examples/examples.h"
#include "support/quantized_cases.h"
#include "support/random.h"
#include "support/text.h"

#include <array>
#include <cmath>
#include <doctest/doctest.h>
#include <ranges>
#include <utility>

namespace ingot::test {
namespace {

/// From x<suffix> to y<suffix>.
std::string layer_text(const std::string &keys, Int inputs, Int outputs, const std::string &suffix)
{
    return fmt::format(
        "Input ToTensor=x{0} Channels={1}\n"
        "QuantizedLinear FromTensor=x{0} ToTensor=y{0} ToChannels={2} {3}\nOutput FromTensor=y{0}\n",
        suffix, inputs, outputs, keys);
}

std::string config_text(Int most_images)
{
    return fmt::format("Config Prefix=Case MaxBatch={}\n", most_images);
}

std::string one_layer(const std::string &keys, Int inputs, Int outputs, Int most_images)
{
    return config_text(most_images) + layer_text(keys, inputs, outputs, "");
}

Finished decompress(const Network &network, const std::string &params, const std::string &layer = "y")
{
    const Graph &graph = network.plan.graph;
    const Node &node = *find_named(graph.nodes, layer);
    return run({network.link(programs / "decompress.c"), network.folder.write("params", params), layer,
                std::to_string(graph.input_of(node).shape.elements() * node.shape.elements())});
}

double relative_norm(const std::vector<float> &got, const std::vector<float> &expected)
{
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < got.size(); i++) {
        error += std::pow(double{got[i]} - expected[i], 2);
        size += std::pow(expected[i], 2);
    }
    return std::sqrt(error / size);
}

void check_vectors(const std::string &platform)
{
    const QuantizedCases cases({"Int8", "Float"});
    const Network network(cases.text, platform);
    const std::string params = cases.params(network.plan);
    for (const auto &[layer, folder] : cases.folders)
        CHECK_MESSAGE((decompress(network, params, layer).out == slurp(folder / "weights.f32")), layer);
    for (const Int batch : {1, 2, 5}) {
        const auto first_rows = [&](Tensors tensors) {
            for (std::vector<float> &values : tensors | std::views::values)
                values.resize(values.size() / QuantizedCases::images * batch);
            return tensors;
        };
        const Tensors got = network.run(params, first_rows(cases.inputs), batch);
        for (const auto &[layer, expected] : first_rows(cases.expected)) {
            CAPTURE(layer);
            if (layer.ends_with("Float"))
                check_close({{layer, got.at(layer)}}, {{layer, expected}});
            else
                CHECK(relative_norm(got.at(layer), expected) < 1e-2);
        }
    }
}

PLATFORM_TEST("quantized vectors", check_vectors)

TEST_CASE("the reference decodes the quantized vectors bit for bit")
{
    for (const fs::path &folder : cases_in(root / "tests/vectors/quantized")) {
        CAPTURE(folder);
        const Plan plan = plan_for(slurp(folder / "case.graph"));
        const std::string params = slurp(folder / "params.bin");
        REQUIRE(std::ssize(params) == plan.interface.params_bytes);
        CHECK((to_bytes(dequantize({plan.graph, plan.interface, params}, plan.graph[1])) ==
               slurp(folder / "weights.f32")));
    }
}

/// Ragged sizes, random bytes, every count of rows up to two tiles, and inputs in the thousands.
void check_layers(const std::string &text, const std::string &platform, Random &random,
                  const Toolchain &toolchain = {})
{
    INFO(text);
    const Network network(text, platform, toolchain);
    const Plan &plan = network.plan;
    const std::string params = random_params(plan.graph, plan.interface, random);
    const Weighted weighted{plan.graph, plan.interface, params};
    auto layers = plan.graph.nodes | std::views::filter(&Node::is<op::QuantizedLinear>);
    for (const Node &node : layers)
        CHECK_MESSAGE((decompress(network, params, node.name).out == to_bytes(dequantize(weighted, node))),
                      node.name);
    network.run(params, random_inputs(plan.graph, random, 0), 0);
    for (const Int batch : {1, 2, 3, 4, 5, 7, 8, 11, 19, 29}) {
        Tensors inputs = random_inputs(plan.graph, random, batch);
        for (float &x : inputs | std::views::values | std::views::join)
            x = batch % 2 == 0 ? x : 3000 * x;
        const Tensors got = network.run(params, inputs, batch), expected = evaluate(weighted, inputs, batch);
        for (const Node &node : layers) {
            const std::string &y = node.name;
            INFO(y, " in a batch of ", batch);
            if (std::get<op::QuantizedLinear>(node.operation).activations ==
                op::QuantizedLinear::Activations::Float)
                check_close({{y, got.at(y)}}, {{y, expected.at(y)}}, 1e-5);
            else
                CHECK(relative_norm(got.at(y), expected.at(y)) < 1e-2);
        }
    }
}

/// The formats share graphs. A third of them are fully optimized, and another third also get a short
/// MaxBatch.
void check_every_format(const std::string &platform)
{
    Random random(std::ssize(platform));
    std::string first_third = config_text(27), others = first_third, short_batches = config_text(2);
    for (const auto &[index, format] : std::views::enumerate(formats())) {
        const Int inputs = format.input_multiple * ceil_div(random.between(300, 1400), format.input_multiple);
        const Int outputs = round_up(random.between(33, 90), format.output_multiple);
        const std::string layer =
            layer_text(random_format_keys(format, random, true), inputs, outputs, std::to_string(index));
        if (!sampled_on(platform, index))
            continue;
        const Int third = (index + std::ssize(platform)) % 3;
        (third == 0 ? first_third : others) += layer;
        if (third == 2)
            short_batches += layer;
    }
    check_layers(first_third, platform, random, platform == "portable" ? Toolchain{} : optimized);
    check_layers(others, platform, random);
    check_layers(short_batches, platform, random);
}

PLATFORM_TEST("every format on random bytes", check_every_format)
TEST_CASE("every format on random bytes on avx512bw") { check_every_format("avx512bw"); }

TEST_CASE("BF16 weights may round their inputs where that is faster")
{
    Random random(1);
    const std::string text = one_layer("Format=BF16 Activations=BFloat16", 333, 41, 19);
    for (const std::string platform : {"avx512zen", "avx2"}) {
        const bool rounds =
            plan_for(text, platform).program.inference.back().summary.contains("bfloat16 products");
        CHECK(rounds == (platform == "avx512zen"));
        check_layers(text, platform, random);
    }
    check_layers(text, "avx512zen", random, {.emulate = true});
    CHECK_THROWS_WITH(plan_for(one_layer("Format=F16 Activations=BFloat16", 32, 32, 1)),
                      doctest::Contains("only BF16 weights"));
}

TEST_CASE("short rows of an odd number of groups are not padded")
{
    Random random(5);
    for (const std::string format : {"Q4_0", "Q5_0", "Q8_0", "IQ4_NL"}) {
        const std::string text = one_layer("Format=" + format, 96, 40, 7);
        CHECK(block_layout(*find_named(formats(), format), 96, 96).blocks == 3);
        check_layers(text, "native", random, unoptimized);
    }
}

TEST_CASE("half a GPTQ group at the end of a short row is not padded")
{
    const Format &format = *find_named(formats(), "GPTQ4");
    const BlockLayout layout = block_layout(format, 576, 128);
    CHECK(layout.blocks * layout.block == 576);
    CHECK(block_layout(format, 4096 + 64, 128).block == 128);
    Random random(5);
    check_layers(one_layer("Format=GPTQ4 GroupSize=128", 576, 40, 7), "native", random, unoptimized);
}

TEST_CASE("quantized layers under other compilers, the sanitizers and SIMDe")
{
    Random random(1);
    const std::array layers{layer_text("Format=IQ3_K_R4", 512, 36, "a"),
                            layer_text("Format=GPTQ8 GroupSize=100", 512, 36, "b"),
                            layer_text("Format=QuipE8P", 512, 36, "c")};
    const std::string text = config_text(7) + layers[0] + layers[1] + layers[2];
    check_layers(thorough() ? text : config_text(7) + layers[0], "native", random, {clang, fast_math});
    check_layers(thorough() ? text : config_text(7) + layers[1], "native", random, {"gcc", {"-Ofast"}});
    check_layers(text, "native", random,
                 {clang, {"-O1", "-fsanitize=undefined", "-fno-sanitize-recover=all"}});
    check_layers(text, "portable", random, tcc);
    for (const std::string platform : {"avx512zen", "avx512vnni", "avx512bw", "avx512", "avx2"})
        // Other tests emulate the platforms that this CPU lacks.
        if (platform == "avx512vnni" || runs_here(platform))
            check_layers(text, platform, random, {.emulate = true});
}

std::string kernels_of(const Plan &plan)
{
    std::string steps;
    for (const Launch &launch : plan.program.inference)
        steps += launch.kernel + (launch.joined ? "+" : " ");
    return steps;
}

TEST_CASE("threads share the rounded inputs of large weights, and take a batch in pieces")
{
    const std::string text =
        "Config Prefix=Case MaxBatch=150 L1DataCachePerThread=1k L2CachePerThreadExL1=8k L3CachePerThreadExL1L2=8k\n"
        "Input ToTensor=x Channels=256 QuantizedLinear FromTensor=x ToTensor=a ToChannels=256 Format=GPTQ4\n"
        "Add FromTensor1=x FromTensor2=a ToTensor=y Output FromTensor=y";
    CHECK(kernels_of(plan_for(text, "avx512vnni")) == "quant_round quant ");
    check_against_reference(text, "avx512vnni");
}

TEST_CASE("threads share weights that are too few for one row, once a batch is worth it")
{
    const std::string text = one_layer("Format=GPTQ2", 256, 240, 12);
    const Grid grid = plan_for(text, "avx2").program.inference.back().grid;
    CHECK(grid.bands.back() == 1);
    CHECK(grid.image_bands < 2);
    CHECK(12 * grid.image_bands > 4);
    check_against_reference(text, "avx2", unoptimized);
}

/// So small that a few rows of records exceed L2.
const std::string tiny_caches = "L1DataCachePerThread=4k L2CachePerThreadExL1=4k\n";

TEST_CASE("panels take each chunk in turn where the records exceed L2")
{
    Random random(12);
    check_layers(config_text(29) + tiny_caches + layer_text("Format=Q8_0", 1056, 300, "a") +
                     layer_text("Format=Q4_K", 1280, 140, "b") +
                     layer_text("Format=GPTQ4 GroupSize=128", 1000, 152, "c"),
                 "avx2", random);
}

TEST_CASE("beside small weights each thread rounds images of its own, also for siblings")
{
    for (const Int images : {33, 67, 150}) {
        const std::string text = fmt::format(R"(Config Prefix=Case MaxBatch={} Input ToTensor=x Channels=512
            QuantizedLinear FromTensor=x ToTensor=a ToChannels=96 Format=Q4_K Activations=Float
            QuantizedLinear FromTensor=x ToTensor=b ToChannels=96 Format=BF16
            Mul FromTensor1=a FromTensor2=b ToTensor=h
            QuantizedLinear FromTensor=h ToTensor=y ToChannels=5 Format=F16  Output FromTensor=y)",
                                             images);
        CHECK(kernels_of(plan_for(text, "avx512vnni")) ==
              "quant_round+quant_round+quant+quant quant_round+quant ");
        check_against_reference(text, "native", images == 67 ? Toolchain{} : unoptimized);
    }
}

TEST_CASE("a thread's own records stay near the size of L2")
{
    for (const Int inputs : {4096, 16384, 65536}) {
        const Plan plan = plan_for(one_layer("Format=F16", inputs, 32, 512), "avx512vnni");
        CHECK(scratch_bytes(plan.program.inference) <= 3 * plan.target.caches.l2);
    }
}

TEST_CASE("codebooks unlike the standard ones are exact too")
{
    const auto halves = [](Int count, float value) {
        return to_bytes(std::vector(count, float_to_half(value)));
    };
    Random random(2);
    for (const std::string &platform : native_and("avx2"))
        for (const std::string format : {"QuipD4", "QuipE8P"}) {
            const Network network(config_text(30) + tiny_caches + layer_text("Format=" + format, 520, 36, ""),
                                  platform, unoptimized);
            const Plan &plan = network.plan;
            // The last two change one entry, to ones that fit a single table but no pairs.
            for (const std::string &book :
                 {wild_codebook(format, random), format == "QuipD4" ? halves(4, -2.5F) : std::string(8, 10),
                  format == "QuipD4" ? halves(1, 1) : std::string(1, 14)}) {
                INFO(format, " on ", platform, " with ", book.size(), " new bytes");
                std::string params = random_params(plan.graph, plan.interface, random);
                params.replace(plan.interface.field(plan.graph[1], "Codebook").offset, book.size(), book);
                const Weighted weighted{plan.graph, plan.interface, params};
                CHECK((decompress(network, params).out == to_bytes(dequantize(weighted, plan.graph[1]))));
                for (const Int batch : {1, 3, 30}) {
                    const Tensors inputs = random_inputs(plan.graph, random, batch);
                    check_close(network.run(params, inputs, batch), evaluate(weighted, inputs, batch));
                }
            }
        }
}

TEST_CASE("NetCreate refuses contents that could lead a kernel astray")
{
    const auto refusal = [](const std::string &keys, const char *suffix, const std::string &bytes) {
        const Network network(one_layer(keys, 128, 8, 1), "native", unoptimized);
        const Plan &plan = network.plan;
        Random random(3);
        std::string params = random_params(plan.graph, plan.interface, random);
        params.replace(plan.interface.field(plan.graph[1], suffix).offset, bytes.size(), bytes);
        return decompress(network, params).err;
    };
    for (const int32_t group : {-1, 4})
        CHECK(refusal("Format=GPTQ4 GroupSize=32", "GroupIndex", to_bytes(std::vector{group})) ==
              "CaseNetCreate: yGroupIndex has a value that is out of range for this GroupSize");
    CHECK(refusal("Format=GPTQ4 GroupSize=32", "GroupIndex", to_bytes(std::vector(33, 0))) ==
          "CaseNetCreate: yGroupIndex gives one group more inputs than this GroupSize allows");
    CHECK(refusal("Format=QuipE8P", "Codebook", "\3") ==
          "CaseNetCreate: yCodebook has a byte that is not 2 modulo 4");
    CHECK(refusal("Format=QuipD4", "Codebook", "\1\x7c") ==
          "CaseNetCreate: yCodebook has a value that is infinite or not a number");
}

enum class Spread { Uniform, Normal, Outliers, OneSided };

float random_input(Spread spread, Int channel, Random &random)
{
    if (spread == Spread::Uniform || spread == Spread::OneSided)
        return random.uniform(spread == Spread::Uniform ? -1 : 0.5F, 1);
    return std::sqrt(-2 * std::log(random.uniform(1, 0))) * std::cos(random.uniform(0, 6.2831853F)) *
           (spread == Spread::Outliers && channel % 100 == 0 ? 20.0F : 1.0F);
}

TEST_CASE("rounding is as accurate as ggml's, also with outliers")
{
    constexpr Int inputs = 4096, images = 32;
    constexpr double worst_with_steps = 0.0047;
    // ggml's errors in relative norm by spread, to the digits that they were measured
    const std::map<std::string, std::array<double, 3>> errors{{"Q4_0", {0.0039, 0.0055, 0.012}},
                                                              {"Q8_0", {0.0039, 0.0055, 0.012}},
                                                              {"Q4_K", {0.0040, 0.0071, 0.028}},
                                                              {"Q6_K", {0.0040, 0.0070, 0.028}},
                                                              {"IQ3_K_R4", {0.0040, 0.0069, 0.028}}};
    std::string text = config_text(images);
    for (const std::string &format : errors | std::views::keys)
        text += layer_text("Format=" + format, inputs, 256, format);
    for (const std::string &platform : native_and("avx2")) {
        const Network network(text, platform);
        const Plan &plan = network.plan;
        Random random(4);
        std::string params = random_params(plan.graph, plan.interface, random);
        for (const std::string &format : errors | std::views::keys) { // biases would flatter the norm
            const ParamField &biases = plan.interface.field({.name = "y" + format}, "Biases");
            params.replace(biases.offset, biases.bytes(), biases.bytes(), 0);
        }
        for (const Spread spread : {Spread::Uniform, Spread::Normal, Spread::Outliers, Spread::OneSided}) {
            Tensors values;
            for (const std::string &format : errors | std::views::keys)
                for (Int i = 0; i < images * inputs; i++)
                    values["x" + format].push_back(random_input(spread, i % inputs, random));
            const Tensors got = network.run(params, values, images),
                          expected = evaluate({plan.graph, plan.interface, params}, values, images);
            for (const auto &[format, limits] : errors) {
                INFO(format, " on ", platform);
                CHECK(
                    relative_norm(got.at("y" + format), expected.at("y" + format)) <
                    (spread == Spread::OneSided ? worst_with_steps : limits.at(std::to_underlying(spread))));
            }
        }
    }
}

TEST_CASE("the spans of a block may differ in size by any factor")
{
    const Network network(one_layer("Format=Q4_K Activations=Float", 512, 40, 2), "native");
    const Plan &plan = network.plan;
    Random random(6);
    const std::string params = random_params(plan.graph, plan.interface, random);
    const std::array sizes{0.0F, 1e-20F, 1.0F, 1e30F};
    for (const float first : sizes)
        for (const float second : sizes) {
            INFO(first, " ", second);
            Tensors inputs = random_inputs(plan.graph, random, 2);
            for (size_t i = 0; i < inputs["x"].size(); i++)
                inputs["x"][i] *= i % 256 < 128 ? first : second;
            check_close(network.run(params, inputs, 2),
                        evaluate({plan.graph, plan.interface, params}, inputs, 2), 1e-5);
        }
}

/// A layer y<format> on an Input x<format> for each format, on a platform with sums of 16 bits.
class ExtremeLayers {
public:
    /// `activations` has each format's kind.
    ExtremeLayers(const std::map<std::string, std::string> &activations, Int inputs, Int outputs, Int images,
                  Random &random)
        : network_(text_of(activations, inputs, outputs, images), "avx2", unoptimized),
          params_(random_params(network_.plan.graph, network_.plan.interface, random)), images_(images)
    {
        for (const std::string &name : activations | std::views::keys)
            if (const Format &format = *find_named(formats(), name); format.family == Family::Gguf)
                make_extreme(format, random);
    }

    void fill(const std::string &format, const char *suffix, char byte)
    {
        const ParamField &field = field_of(format, suffix);
        params_.replace(field.offset, field.bytes(), field.bytes(), byte);
    }

    Tensors got(const Tensors &values) const { return network_.run(params_, values, images_); }

    Tensors expected(const Tensors &values) const
    {
        return evaluate({network_.plan.graph, network_.plan.interface, params_}, values, images_);
    }

private:
    static std::string text_of(const std::map<std::string, std::string> &activations, Int inputs, Int outputs,
                               Int images)
    {
        std::string text = config_text(images);
        for (const auto &[format, kind] : activations)
            text +=
                layer_text(fmt::format("Format={} Activations={}", format, kind), inputs, outputs, format);
        return text;
    }

    const ParamField &field_of(const std::string &format, const char *suffix) const
    {
        return network_.plan.interface.field({.name = "y" + format}, suffix);
    }

    /// Nearly all the codes and factors of an output are at one end of their range.
    void make_extreme(const Format &format, Random &random)
    {
        const ParamField &field = field_of(format.name, "Weights");
        const std::string before = params_;
        const Int unit = format.unit_bytes * format.output_multiple;
        for (Int first = field.offset; first < field.offset + field.bytes(); first += unit) {
            const char end = std::array{'\x00', '\xff', '\x7f', '\x80'}.at(random.between(0, 3));
            for (Int at = first; at < first + unit; at++)
                params_[at] = random.one_in(16) ? before[at] : end;
            for (const Int scale : gguf_scale_offsets(format))
                params_.replace(first + scale, 2, before, first + scale, 2);
        }
    }

    Network network_;
    std::string params_;
    Int images_;
};

TEST_CASE("extreme codes and inputs do not overflow sums of 16 bits")
{
    constexpr Int inputs = 256, images = 16;
    std::map<std::string, std::string> activations;
    for (const Format &format : formats())
        if (format.family == Family::Gguf && format.has_codes())
            activations[format.name] = "Int8";
    activations["IQ3_K_R4"] =
        "Float"; // its steps would round these inputs inexactly; its first digits are the same codes
    Random random(7);
    const ExtremeLayers layers(activations, inputs, 128, images, random);
    Tensors signs; // each image repeats a pattern of four, which rounds exactly
    for (const std::string &format : activations | std::views::keys)
        for (Int i = 0; i < images * inputs; i++)
            signs["x" + format].push_back((i / inputs >> i % 4 & 1) != 0 ? -1 : 1);
    check_close(layers.got(signs), layers.expected(signs), 1e-5);
}

TEST_CASE("steps of every size keep extreme codes from overflowing")
{
    constexpr Int inputs = 4096, images = 2;
    Random random(11);
    std::vector<float>
        row; // runs of one sign and about one size, beside one that is up to a thousand times as large
    for (Int run = 0; run < images * inputs / 16; run++) {
        const float size =
            run % 2 == 0 ? 1 : std::exp2(random.uniform(-10, 0)) * (random.one_in(2) ? -1.0F : 1.0F);
        for (Int i = 0; i < 16; i++)
            row.push_back(size * random.uniform(0.98F, 1));
    }
    const Tensors values{{"xQ8_0", row}, {"xIQ4_XS", row}, {"xIQ3_K_R4", row}};
    const auto layers_with = [&](const std::string &kind) {
        return ExtremeLayers({{"Q8_0", kind}, {"IQ4_XS", kind}, {"IQ3_K_R4", kind}}, inputs, 32, images,
                             random);
    };
    const ExtremeLayers digits = layers_with("Float"), bytes = layers_with("Int8");
    check_close(digits.got(values), digits.expected(values), 1e-5);
    const Tensors got = bytes.got(values);
    for (const auto &[name, expected] : bytes.expected(values))
        CHECK_MESSAGE(relative_norm(got.at(name), expected) < 1e-2, name);
}

TEST_CASE("the largest codes and digits do not overflow merged sums")
{
    const std::map<std::string, std::string> activations{
        {"GPTQ4", "Float"}, {"QuipHI", "Float"}, {"QuipE8P", "Float"}, {"Q5_0", "Float"}};
    constexpr Int inputs = 256, images = 4;
    Random random(9);
    ExtremeLayers layers(activations, inputs, 16, images, random);
    layers.fill("GPTQ4", "Qweight", '\xff');
    layers.fill("QuipHI", "Codes", '\xff');
    layers.fill("QuipE8P", "Codes", 0);
    layers.fill("QuipE8P", "Codebook", 14);
    Tensors values; // beside a 1, the last two have large lower digits
    const std::array<float, images> sizes{1, -1, 126.4999F / 127, -126.498F / 127};
    for (const std::string &format : activations | std::views::keys)
        for (Int i = 0; i < images * inputs; i++)
            values["x" + format].push_back(i % 32 == 0 ? 1 : sizes.at(i / inputs));
    check_close(layers.got(values), layers.expected(values), 1e-5);
}

TEST_CASE("an outlier that meets weights of zero leaves the other inputs their precision")
{
    constexpr Int inputs = 128, outputs = 40;
    // In each pair of siblings, one has weights for the first input.
    std::string text = config_text(3) + fmt::format("Input ToTensor=x Channels={}\n", inputs);
    for (const auto &[name, keys] : {std::pair{"a", "GPTQ4 GroupSize=64 Zeros=V2"},
                                     {"b", "GPTQ4 GroupSize=64 Zeros=V2"},
                                     {"c", "Q8_0"},
                                     {"d", "Q8_0"}})
        text += fmt::format(
            "QuantizedLinear FromTensor=x ToTensor={0} ToChannels={1} Activations=Float Format={2}\n"
            "Output FromTensor={0}\n",
            name, outputs, keys);
    for (const std::string platform : {"native", "avx2", "avx512vnni"}) {
        CAPTURE(platform);
        const Network network(text, platform, unoptimized);
        const Plan &plan = network.plan;
        Random random(10);
        std::string params = random_params(plan.graph, plan.interface, random);
        const auto field = [&](const char *layer, const char *suffix) -> const ParamField & {
            return plan.interface.field({.name = layer}, suffix);
        };
        const ParamField &zeros = field("a", "Qzeros"), &groups = field("a", "GroupIndex");
        params.replace(field("b", "GroupIndex").offset, groups.bytes(),
                       params.substr(groups.offset, groups.bytes()));
        params.replace(zeros.offset, zeros.bytes(), zeros.bytes(), '\x88');
        params.replace(field("a", "Qweight").offset, 4 * outputs, 4 * outputs, '\x88');
        for (const char *layer : {"c", "d"}) // c keeps the weight of its last output
            for (Int n = 0; n < outputs - (*layer == 'c' ? 1 : 0); n++)
                params[field(layer, "Weights").offset + n * field(layer, "Weights").bytes() / outputs + 2] =
                    0;

        const Weighted weighted{plan.graph, plan.interface, params};
        for (const char *layer : {"a", "d"})
            CHECK((decompress(network, params, layer).out ==
                   to_bytes(dequantize(weighted, *find_named(plan.graph.nodes, layer)))));
        for (const Int batch : {1, 3}) {
            Tensors values = random_inputs(plan.graph, random, batch);
            values["x"][0] = 1e9F;
            check_close(network.run(params, values, batch), evaluate(weighted, values, batch));
        }
    }
}

TEST_CASE("float activations go as digits only where a call has few rows")
{
    const auto summary = [](const std::string &format, Int images, const std::string &platform) {
        return plan_for(one_layer("Format=" + format, 256, 64, images), platform)
            .program.inference.back()
            .summary;
    };
    CHECK(summary("GPTQ4", 64, "avx2")
              .contains("digits for up to 14 rows (6 on older cores), then float products"));
    CHECK(summary("GPTQ8", 64, "avx2").contains("digits for up to 2 rows, then float products"));
    CHECK(summary("GPTQ4", 64, "avx512bw").contains("digits for up to 6 rows, then float products"));
    CHECK(!summary("GPTQ4", 6, "avx2").contains("float products"));
    CHECK(!summary("GPTQ4", 64, "avx512vnni").contains("float products"));

    // Threads divide the images of these siblings, and the driver insists on the same bits.
    const std::string text =
        one_layer("Format=GPTQ4", 128, 40, 100) +
        "QuantizedLinear FromTensor=x ToTensor=z ToChannels=8 Format=F16 Output FromTensor=z";
    const auto on_core = [&](int older) {
        return Toolchain{"gcc", {"-O0", fmt::format("-DOLDER_CORE={}", older)}};
    };
    const Network newer(text, "avx2", on_core(0)), older(text, "avx2", on_core(1));
    const Plan &plan = newer.plan;
    Random random(8);
    const std::string params = random_params(plan.graph, plan.interface, random);
    for (const Int batch : {6, 7, 14, 15, 31, 32, 63, 64}) {
        const Tensors inputs = random_inputs(plan.graph, random, batch);
        const Tensors expected = evaluate({plan.graph, plan.interface, params}, inputs, batch);
        const Tensors on_newer = newer.run(params, inputs, batch),
                      on_older = older.run(params, inputs, batch);
        check_close(on_newer, expected, 1e-5);
        check_close(on_older, expected, 1e-5);
        CHECK((on_newer != on_older) == (batch > 6 && batch <= 14));
    }
}

TEST_CASE("repacked weights are little larger than upstream's")
{
    for (const Format &format : formats())
        for (const Int group : {0, 16, 32, 128}) {
            if (group > 0 && format.family != Family::Gptq)
                continue;
            const std::string keys =
                "Format=" + format.name + (group > 0 ? fmt::format(" GroupSize={}", group) : "");
            for (const std::string platform : {"avx512vnni", "avx2"}) {
                const Plan plan = plan_for(one_layer(keys, 1536, 576, 1), platform);
                CHECK_MESSAGE(real(plan.program.constant_floats * float_bytes) <=
                                  (format.bits < 4 ? 1.4 : 1.15) * real(plan.interface.params_bytes),
                              keys, " on ", platform);
            }
        }
}

TEST_CASE("a gated MLP rounds its input once and takes two passes of products")
{
    CHECK(kernels_of(plan_for(example_graph("LlamaMLP"))) == "quant_round quant+quant quant_round quant ");
}

TEST_CASE("siblings of mixed formats and sizes, and a complete QuIP# layer")
{
    std::string text = "Config Prefix=Case MaxBatch=6 Input ToTensor=x Channels=16 Height=4 Width=8\n";
    for (const auto &[name, keys] :
         std::map<std::string, std::string>{{"a", "Format=Q4_K ToChannels=640"},
                                            {"b", "Format=Q6_K ToChannels=640"},
                                            {"c", "Format=GPTQ4 ToChannels=64"},
                                            {"d", "Format=GPTQ2 ToChannels=64"},
                                            {"e", "Format=GPTQ4 GroupSize=64 ToChannels=64"},
                                            {"f", "Format=GPTQ3 GroupSize=64 ToChannels=64"}})
        text += fmt::format("QuantizedLinear FromTensor=x ToTensor={} Activations=Float {}\n", name, keys);
    check_against_reference(text + R"(
        Activation FromTensor=a ToTensor=g Kind=GELU  Mul FromTensor1=g FromTensor2=b ToTensor=h
        Add FromTensor1=c FromTensor2=d ToTensor=i    Mul FromTensor1=e FromTensor2=f ToTensor=j
        Scale FromTensor=h ToTensor=su                Hadamard FromTensor=su ToTensor=left FactorSize=5 Transpose=Yes
        QuantizedLinear FromTensor=left ToTensor=w ToChannels=768 Format=QuipD4
        Hadamard FromTensor=w ToTensor=right FactorSize=3 ToChannels=700  Scale FromTensor=right ToTensor=y
        Output FromTensor=i  Output FromTensor=j  Output FromTensor=y)",
                            "native", unoptimized);
}

} // namespace
} // namespace ingot::test
