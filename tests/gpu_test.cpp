// Runs the emitted CUDA and Metal on the model of a GPU in tests/gpu/, under AddressSanitizer.

#include "emit/emit.h"
#include "report/explain.h"
#include "support/quantized_cases.h"

#include <algorithm>
#include <cmath>
#include <doctest/doctest.h>
#include <regex>

namespace ingot::test {
namespace {

using Words = std::vector<std::string>;

const fs::path model = root / "tests/gpu";

/// Tells tests/gpu/driver.c about a network whose prefix is Case.
std::string glue(const Plan &plan)
{
    std::string tensors;
    std::string arguments;
    std::string layers;
    size_t count = 0;
    for (const NodeId id : plan.interface.arguments) {
        const Node &node = plan.graph[id];
        tensors += fmt::format("{{\"{}\", {}, {:d}}},\n", node.name, node.shape.elements(), node.is_output);
        arguments += fmt::format(", t[{}]", count++);
    }
    for (const Node &node : plan.graph.nodes)
        if (node.is<op::QuantizedLinear>())
            layers += fmt::format("{{\"{0}\", {1}, CaseDecompress_{0}}},\n", node.name,
                                  node.shape.elements() * plan.graph.input_of(node).shape.elements());
    return fmt::format(R"(#include "Case.h"
enum {{ TENSORS = {} }};
static const struct {{ const char *name; size_t floats; int written; }} tensors[] = {{{}}};
static const struct {{ const char *name; size_t floats; void (*decompress)(const CaseNet *, float *); }}
    layers[] = {{{} {{0, 0, 0}}}};
#define INFER(engine, batch, t) CaseEngineInference{}{})
)",
                       count, tensors, layers,
                       plan.graph.config.max_batch ? "Batch(engine, batch" : "(engine", arguments);
}

/// A graph that is compiled for a GPU, and built against the model with warnings as errors.
class Modelled {
public:
    Modelled(const std::string &text, const std::string &platform, const Words &flags = {})
        : plan(plan_for(text, platform))
    {
        write_files(folder.path, emit(plan));
        folder.write("glue.h", glue(plan));
        if (platform == "cuda") {
            add_object(compiler() + flags + Words{"-xc++", folder / "Case.cu"});
        } else {
            // Clang for Linux knows none of Metal's attributes.
            const std::string plain =
                std::regex_replace(slurp(folder / "Case.metal"), std::regex(R"(\[\[[a-z_()0]+\]\])"), "");
            const Words metal = compiler() + Words{folder.write("kernels.cpp", plain)};
            must_run(metal + Words{"-DCHECK_ADDRESS_SPACES", "-fsyntax-only", "-fno-sanitize=all"});
            add_object(metal);
            add_object(compiler() + Words{folder / "Case.cpp"});
        }
        objects_.push_back(fmt::format("{}/tests/libmodel_of_{}.a", INGOT_BUILD, platform));
        driver_ = link("driver", {"-std=c99", "-xc", model / "driver.c"});
    }

    /// Builds a program with the network and the model.
    std::string link(const std::string &name, const Words &source, const Words &more_objects = {}) const
    {
        must_run(compiler() + source + Words{"-c", "-o", folder / "main.o"});
        must_run(Words{clang_for_cpp, "-fsanitize=address", "-rdynamic", "-pthread", folder / "main.o", "-o",
                       folder / name} +
                 objects_ + more_objects);
        return folder / name;
    }

    /// Runs the first images of the inputs, for each batch.
    Finished run(const std::string &params, const Tensors &inputs, const std::vector<Int> &batches,
                 const std::string &fault = "") const
    {
        folder.write("params", params);
        for (const auto &[name, values] : inputs)
            folder.write(name, to_bytes(values));
        Words command = {"env", "MODEL_FAULT=" + fault, driver_, folder.path};
        for (const Int batch : batches)
            command.push_back(std::to_string(batch));
        return ingot::run(command);
    }

    Plan plan;
    TemporaryFolder folder;

private:
    Words compiler() const
    {
        return {clang_for_cpp,
                "-std=c++14",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-fsanitize=address,alignment",
                "-fsanitize-trap=alignment",
                "-fsanitize-address-use-after-return=never",
                "-I",
                model / plan.target.name,
                "-I",
                folder.path};
    }

    void add_object(const Words &command)
    {
        objects_.push_back(folder / fmt::format("{}.o", objects_.size()));
        must_run(command + Words{"-c", "-o", objects_.back()});
    }

    Words objects_;
    std::string driver_;
};

/// Errors, relative to the largest value of an image.
struct Tolerances {
    double floats = 2e-5, halves = 2e-3, bytes = 2e-2;
};

double tolerance(const Plan &plan, const Node &node, Int batch, const Tolerances &allowed)
{
    const auto *layer = std::get_if<op::QuantizedLinear>(&node.operation);
    if (plan.target.name == "metal" || layer == nullptr)
        return allowed.floats;
    if (batch > 1)
        return allowed.halves;
    return layer->int8() ? allowed.bytes : allowed.floats;
}

/// Compares each image by itself, as their sizes may differ widely, and every layer's weights bit for bit.
void check_run(const Modelled &network, const std::string &params, const Tensors &inputs,
               const Tensors &expected, const std::vector<Int> &batches, const Tolerances &allowed = {},
               const std::string &fault = "")
{
    const Plan &plan = network.plan;
    const Finished finished = network.run(params, inputs, batches, fault);
    REQUIRE_MESSAGE(finished.status == 0, finished.err);
    for (const Node &node : plan.graph.nodes) {
        CAPTURE(node.name);
        if (node.is<op::QuantizedLinear>())
            CHECK((slurp(network.folder / (node.name + ".weights")) ==
                   to_bytes(dequantize({plan.graph, plan.interface, params}, node))));
        for (const Int batch : node.is_output ? batches : std::vector<Int>{}) {
            const std::vector<float> got =
                to_floats(slurp(network.folder / fmt::format("{}.{}", node.name, batch)));
            for (Int image = 0; image < batch; image++) {
                INFO("image ", image, " of ", batch);
                const auto one = [&](const std::vector<float> &all) {
                    const auto first = all.begin() + image * node.shape.elements();
                    return Tensors{{node.name, {first, first + node.shape.elements()}}};
                };
                check_close(one(got), one(expected.at(node.name)), tolerance(plan, node, batch, allowed));
            }
        }
    }
}

bool has_launch(const Plan &plan, bool (*wanted)(const gpu::Dispatch &))
{
    return std::ranges::any_of(
        plan.gpu_work, [&](const gpu::Work &work) { return std::ranges::any_of(work.dispatches, wanted); });
}

#define GPU_TEST(name, function)                                                                             \
    TEST_CASE(name " on a model of cuda") { function("cuda"); }                                              \
    TEST_CASE(name " on a model of metal") { function("metal"); }

/// With both kinds of activations where they differ.
void check_gpu_vectors(const std::string &platform)
{
    const QuantizedCases cases(platform == "cuda" ? Words{"Float", "Int8"} : Words{"Int8"});
    const Modelled network(cases.text, platform);
    check_run(network, cases.params(network.plan), cases.inputs, cases.expected, {1, QuantizedCases::images});
}

GPU_TEST("quantized vectors", check_gpu_vectors)

/// Every format with ragged sizes, and with each kind of activations that it takes and that is asked for.
std::string every_format(Int most_images, const Words &kinds)
{
    std::string text = fmt::format("Config Prefix=Case MaxBatch={}\n", most_images);
    Random random(5);
    for (const Format &format : formats())
        for (const std::string &activations : kinds) {
            if ((activations == "Int8" && !format.has_codes()) ||
                (activations == "BFloat16" && format.name != "BF16"))
                continue;
            const std::string groups =
                format.family == Family::Gptq ? fmt::format("GroupSize={}", random.pick({16, 32, 100})) : "";
            text += fmt::format(
                "Input ToTensor=x{0} Channels={1}\nOutput FromTensor=y{0}\n"
                "QuantizedLinear FromTensor=x{0} ToTensor=y{0} ToChannels={2} Format={3} Activations={4} {5}\n",
                std::regex_replace(format.name, std::regex("_"), "") + activations,
                round_up(random.between(130, 300), format.input_multiple),
                round_up(random.between(33, 60), format.output_multiple), format.name, activations, groups);
        }
    return text;
}

void check_gpu_formats(const std::string &platform)
{
    const Modelled network(every_format(19, platform == "cuda" ? Words{"Float", "BFloat16", "Int8"}
                                                               : Words{"Float", "BFloat16"}),
                           platform);
    const Plan &plan = network.plan;
    Random random(6);
    const std::string params = random_params(plan.graph, plan.interface, random);
    Tensors inputs = random_inputs(plan.graph, random, 19);
    // Rows far beyond the range of binary16 lie beside plain ones. Rounding -1, 0 and 1 to bytes loses
    // nothing, so it cannot hide a small fault.
    for (auto &[name, values] : inputs)
        for (size_t i = 0; i < values.size(); i++)
            values[i] = (name.ends_with("Int8") ? static_cast<float>(random.between(-1, 1)) : values[i]) *
                        std::array{1e7F, 1.0F, 1e25F, 0.0F}[i / (values.size() / 19) % 4];
    check_run(network, params, inputs, evaluate({plan.graph, plan.interface, params}, inputs, 19),
              {1, 11, 19}, {.bytes = 2e-5});
}

GPU_TEST("every format on ragged shapes", check_gpu_formats)

const std::string fused_layers = R"(Config Prefix=Case MaxBatch=3
    Input ToTensor=x Channels=12 Height=3 Width=5  Input ToTensor=long Channels=4100
    BatchNorm FromTensor=x ToTensor=n Epsilon=0.01  Activation FromTensor=n ToTensor=r Kind=ReLU Param=0.25
    Hadamard FromTensor=r ToTensor=mixed FactorSize=3 Transpose=Yes  Add FromTensor1=mixed FromTensor2=x ToTensor=sum
    Scale FromTensor=sum ToTensor=s  Activation FromTensor=s ToTensor=alone Kind=ReLU Param=0
    FullyConnected FromTensor=sum ToTensor=dense ToChannels=72
    BatchNorm FromTensor=dense ToTensor=folded Epsilon=0.5  Activation FromTensor=folded ToTensor=h Kind=GELU
    QuantizedLinear FromTensor=h ToTensor=gate ToChannels=40 Format=GPTQ4 GroupSize=32
    QuantizedLinear FromTensor=h ToTensor=up ToChannels=40 Format=QuipE8P
    Activation FromTensor=gate ToTensor=silu Kind=SiLU  Mul FromTensor1=silu FromTensor2=up ToTensor=both
    Hadamard FromTensor=both ToTensor=y FactorSize=5
    FullyConnected FromTensor=long ToTensor=dense2 ToChannels=72
    Hadamard FromTensor=long ToTensor=padded ToChannels=8192
    Hadamard FromTensor=dense2 ToTensor=cut ToChannels=50 FactorSize=9 Transpose=No
    Output FromTensor=alone  Output FromTensor=h  Output FromTensor=y  Output FromTensor=padded
    Output FromTensor=cut)";

void check_fused_layers(const std::string &platform)
{
    const Modelled network(fused_layers, platform);
    const Plan &plan = network.plan;
    CHECK(plan.program.inference.size() == 9);
    CHECK(explain_as_table(plan).contains("; with folded, h"));
    Random random(7);
    const std::string params = random_params(plan.graph, plan.interface, random);
    const Tensors inputs = random_inputs(plan.graph, random, 4);
    check_run(network, params, inputs, evaluate({plan.graph, plan.interface, params}, inputs, 4), {0, 2, 4},
              {.floats = platform == "cuda" ? 2e-3 : 1e-4});
}

GPU_TEST("fused layers, FullyConnected and Hadamard", check_fused_layers)

/// Inputs that groups split, several tiles of rows and of panels, and codebooks that take several passes.
void check_large_cases(const std::string &platform)
{
    const Modelled network(R"(Config Prefix=Case MaxBatch=70
        Input ToTensor=x Channels=136  Input ToTensor=deep Channels=8224
        QuantizedLinear FromTensor=x ToTensor=d4 ToChannels=9 Format=QuipD4
        QuantizedLinear FromTensor=x ToTensor=e8p ToChannels=9 Format=QuipE8P Activations=Int8
        QuantizedLinear FromTensor=x ToTensor=wide ToChannels=133 Format=BF16
        QuantizedLinear FromTensor=deep ToTensor=split ToChannels=20 Format=Q4_0 Activations=Float
        QuantizedLinear FromTensor=deep ToTensor=bytes ToChannels=20 Format=Q4_0
        Output FromTensor=d4  Output FromTensor=e8p  Output FromTensor=wide
        Output FromTensor=split  Output FromTensor=bytes)",
                           platform);
    const Plan &plan = network.plan;
    CHECK(has_launch(plan, [](const gpu::Dispatch &d) { return d.tiling.splits > 1 && d.least_rows <= 3; }));
    Random random(8);
    std::string params = random_params(plan.graph, plan.interface, random);
    const auto offset = [&](const char *layer, const char *suffix) {
        return plan.interface.field({.name = layer}, suffix).offset;
    };
    for (const auto &[layer, format] : {std::pair{"d4", "QuipD4"}, {"e8p", "QuipE8P"}}) {
        const std::string book = wild_codebook(format, random);
        params.replace(offset(layer, "Codebook"), book.size(), book);
    }
    for (Int i = 0; i < Int{136} * 133; i++) // weights of about 2^33 and -2^33
        params[offset("wide", "Weights") + 2 * i + 1] = static_cast<char>(random.pick({0x50, 0xd0}));
    const Tensors inputs = random_inputs(plan.graph, random, 70);
    check_run(network, params, inputs, evaluate({plan.graph, plan.interface, params}, inputs, 70),
              {1, 3, 70});
}

GPU_TEST("split sums, long batches and odd codebooks", check_large_cases)

/// A build for either card must run on both, as the driver compiles PTX for later cards.
void check_tall_tiles(const Words &flags)
{
    const Int rows = 513;
    const Modelled network(R"(Config Prefix=Case MaxBatch=33000
        Input ToTensor=x Channels=544  Output FromTensor=y
        QuantizedLinear FromTensor=x ToTensor=y ToChannels=100 Format=Q4_0)",
                           "cuda", flags);
    const Plan &plan = network.plan;
    CHECK(has_launch(plan, [](const gpu::Dispatch &d) { return d.tiling.bands >= 8; }));
    Random random(11);
    const std::string params = random_params(plan.graph, plan.interface, random);
    const Tensors inputs = random_inputs(plan.graph, random, rows);
    const Tensors expected = evaluate({plan.graph, plan.interface, params}, inputs, rows);
    for (const std::string card : {"", "small card"})
        check_run(network, params, inputs, expected, {9, rows}, {}, card);
}

TEST_CASE("tall tiles on a model of cuda, with wgmma") { check_tall_tiles({}); }
TEST_CASE("tall tiles on a model of cuda, for sm_80") { check_tall_tiles({"-DFOR_SM_80"}); }

const std::string small_layer =
    "Input ToTensor=x Channels=128 Output FromTensor=y "
    "QuantizedLinear FromTensor=x ToTensor=y ToChannels=40 Format=GPTQ4 GroupSize=32";

void check_failures(const std::string &platform)
{
    const Modelled network("Config Prefix=Case " + small_layer, platform);
    const Plan &plan = network.plan;
    const bool cuda = platform == "cuda";
    Random random(9);
    std::string params = random_params(plan.graph, plan.interface, random);
    const Tensors inputs = random_inputs(plan.graph, random, 1);
    const auto message = [&](const std::string &fault) {
        return network.run(params, inputs, {1}, fault).err;
    };
    CHECK(message("").empty());
    CHECK(message("device") ==
          (cuda ? "CaseNetCreate: no CUDA device can run this network: no CUDA-capable device is detected"
                : "CaseNetCreate: there is no Metal device"));
    CHECK(message("memory") == "CaseNetCreate: out of memory");
    CHECK(message("more memory") == "CaseEngineCreate: out of memory");
    CHECK(message("launch") == (cuda ? "CaseEngineInference: unspecified launch failure"
                                     : "CaseEngineInference: the GPU did not complete its commands"));
    params[plan.interface.field({.name = "y"}, "GroupIndex").offset] = 4;
    CHECK(message("") == "CaseNetCreate: yGroupIndex has a value that is out of range for this GroupSize");
}

GPU_TEST("failures are messages", check_failures)

TEST_CASE("the check for real cards passes on a model of cuda, which captures a graph")
{
    const Modelled network("Config Prefix=Case MaxBatch=3 " + small_layer, "cuda");
    const Network cpu("Config Prefix=Cpu MaxBatch=3 " + small_layer, "portable", unoptimized);
    Random random(10);
    const std::string params =
        network.folder.write("params", random_params(cpu.plan.graph, cpu.plan.interface, random));
    const std::string check = network.link(
        "check", {"-I", cpu.folder.path, "-xc++", root / "bench/gpu/check.cu"}, {cpu.folder / "network.o"});
    must_run({check, params, "2e-3", "1", "7"});
    CHECK(run({check, params, "1e-9", "3"}).status == 1);
    CHECK(run({"env", "MODEL_FAULT=launch", check, params, "2e-3", "1"}).err ==
          "CaseEngineEnqueue: unspecified launch failure\n");
}

TEST_CASE("a layer that a GPU lacks is named, with the platform")
{
    for (const std::string platform : {"cuda", "metal"})
        CHECK_THROWS_WITH_AS(
            plan_for(
                "Config Prefix=Case Input ToTensor=x Channels=8 Softmax FromTensor=x ToTensor=p Output FromTensor=p",
                platform),
            fmt::format("p is a Softmax layer, which the {} platform does not have; it has QuantizedLinear, "
                        "FullyConnected, Hadamard and elementwise layers",
                        platform)
                .c_str(),
            UserError);
}

/// A note from ptxas counts as a failure, as it tells so of wgmmas that it had to serialize.
void check_with_nvcc(const std::string &text, const std::string &card)
{
    if (!have_tools({"nvcc"}))
        return;
    const TemporaryFolder folder;
    write_files(folder.path, emit(plan_for(text, "cuda")));
    const Finished built = run({"nvcc", "-O1", "-gencode", fmt::format("arch=compute_{0},code=sm_{0}", card),
                                "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror", "-Xptxas",
                                "--warn-on-spills,--warn-on-local-memory-usage", "-c", folder / "Case.cu",
                                "-o", folder / "Case.o"});
    CHECK(built.status == 0);
    CHECK(built.out + built.err == "");
}

TEST_CASE("nvcc builds the fused layers with no spills")
{
    for (const std::string &card : thorough() ? Words{"80", "90a"} : Words{"80"})
        check_with_nvcc(fused_layers, card);
}
TEST_CASE("nvcc builds every format with no spills, for one row")
{
    check_with_nvcc(every_format(1, {"Float", "Int8"}), "80");
}
TEST_CASE("nvcc builds tiles of every height with no spills")
{
    for (const std::string &card : thorough() ? Words{"80", "90a"} : Words{"90a"})
        check_with_nvcc("Config Prefix=Case MaxBatch=512 Input ToTensor=x Channels=4096 Output FromTensor=y "
                        "QuantizedLinear FromTensor=x ToTensor=y ToChannels=14336 Format=Q6_K "
                        "QuantizedLinear FromTensor=x ToTensor=z ToChannels=8 Format=F16 Output FromTensor=z",
                        card);
}

} // namespace
} // namespace ingot::test
