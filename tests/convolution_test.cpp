// Shapes that are large enough for the cost model to pick each of its algorithms.

#include "support/arrays.h"
#include "support/random.h"

#include <cmath>
#include <doctest/doctest.h>
#include <ranges>
#include <span>

namespace ingot::test {
namespace {

struct Layer {
    std::string input, keys;
};

/// Independent layers in one graph, which is built once. Each has a layer fused before or after it.
std::string side_by_side(const std::vector<Layer> &layers, const std::string &config)
{
    std::string text = "Config Prefix=Case " + config + "\n";
    for (size_t i = 0; i < layers.size(); i++)
        text +=
            fmt::format(
                fmt::runtime(
                    i % 2 == 0
                        ? "Input ToTensor=x{0} Shape={1} Conv FromTensor=x{0} ToTensor=m{0} {2} PRelu FromTensor=m{0} ToTensor=y{0}"
                        : "Input ToTensor=x{0} Shape={1} PRelu FromTensor=x{0} ToTensor=m{0} Conv FromTensor=m{0} ToTensor=y{0} {2}"),
                i, layers[i].input, layers[i].keys) +
            fmt::format(" Output FromTensor=y{}\n", i);
    return text;
}

std::vector<Layer> sample_of(const std::vector<Layer> &layers, const std::string &platform)
{
    std::vector<Layer> sample;
    for (const auto &[index, layer] : std::views::enumerate(layers))
        if (sampled_on(platform, index))
            sample.push_back(layer);
    return sample;
}

Int count_steps(const Plan &plan, std::string_view words)
{
    return std::ranges::count_if(plan.program.inference,
                                 [&](const Launch &launch) { return launch.summary.contains(words); });
}

const std::string same3 = " FilterH=3 FilterW=3 PaddingH=1 PaddingW=1";
const std::vector<Layer> fast_layers = {
    {"48x31x37", "ToChannels=70" + same3},
    {"77x14x14", "ToChannels=64" + same3},
    {"300x7x9", "ToChannels=130" + same3},
    {"40x5x600", "ToChannels=33 FilterH=3 FilterW=3 PaddingW=4"},
    {"32x21x20", "ToChannels=48 FilterH=5 FilterW=5 PaddingH=2 PaddingW=2"},
    {"64x17x17", "ToChannels=96 FilterH=1 FilterW=7 PaddingW=3"},
    {"64x17x17", "ToChannels=96 FilterH=7 FilterW=1 PaddingH=3"},
    {"96x41x39", "ToChannels=128 StrideH=2 StrideW=2" + same3},
    {"64x23x29", "ToChannels=70 DilationH=2 DilationW=5" + same3},
};

void check_winograd(const std::string &platform)
{
    std::vector<Layer> layers = fast_layers;
    // These have too few tasks for a large team.
    layers.insert(layers.end(),
                  {{"300x4x8", "ToChannels=24" + same3}, {"256x14x14", "ToChannels=32" + same3}});
    // Groups of several panels, of a width that the best tile does not divide, and of ragged inputs or
    // outputs.
    layers.insert(layers.end(), {{"96x15x15", "ToChannels=96 Groups=6" + same3},
                                 {"64x20x18", "ToChannels=224 Groups=2" + same3},
                                 {"105x19x23", "ToChannels=96 Groups=3" + same3},
                                 {"75x19x23", "ToChannels=69 Groups=3" + same3},
                                 {"60x20x18", "ToChannels=246 Groups=2" + same3}});
    const Plan plan = plan_for(side_by_side(layers, "MaxBatch=2"), platform);
    CHECK(count_steps(plan, "Winograd") == std::ssize(layers));
    CHECK(std::ranges::any_of(plan.program.inference,
                              [](const Launch &step) { return step.grid.phased_tier > 0; }));
    check_against_reference(side_by_side(sample_of(layers, platform), "MaxBatch=2"), platform,
                            platform == "portable" ? Toolchain{} : optimized);
}

PLATFORM_TEST("Winograd of each filter shape", check_winograd)

TEST_CASE("a transposed convolution whose stride passes its filter has no weights for empty phases")
{
    const std::string layer =
        "Config Prefix=Case Input ToTensor=x Shape={0} Output FromTensor=y "
        "ConvTranspose FromTensor=x ToTensor=y ToChannels=4 FilterH=1 FilterW=2 StrideH={1} StrideW={1}";
    CHECK(plan_for(fmt::format(fmt::runtime(layer), "1x1x1", 2147483647)).program.constant_floats < 1000);
    check_against_reference(fmt::format(fmt::runtime(layer), "5x4x6", 3), "native");
}

const std::vector<Layer> wide_layers = {
    {"1100x9x9", "ToChannels=200 FilterH=1 FilterW=1"},
    {"140x15x15", "ToChannels=200 FilterH=1 FilterW=1 StrideH=2 StrideW=2"},
    {"125x15x15", "ToChannels=300 FilterH=1 FilterW=1 StrideH=2 StrideW=3 PaddingW=1"},
    {"190x12x13", "ToChannels=190 FilterH=3 FilterW=2 DilationH=2 StrideH=2 StrideW=2 PaddingH=2"},
    {"300x2x2", "ToChannels=500 FilterH=2 FilterW=2"},
    {"1000x1x1", "ToChannels=300 FilterH=1 FilterW=1"}};

TEST_CASE("crossed products")
{
    const std::string text = side_by_side(wide_layers, "MaxBatch=7");
    CHECK(count_steps(plan_for(text, "avx512vnni"), "crossed") == 0);
    for (const char *platform : {"avx512zen5", "avx512zen"}) {
        CHECK(count_steps(plan_for(text, platform), "crossed") >= 4);
        check_against_reference(side_by_side(sample_of(wide_layers, platform), "MaxBatch=7"), platform, {},
                                1e-5);
    }
}

TEST_CASE("crossed products inside Winograd")
{
    for (const Layer &layer :
         {Layer{"250x14x14", "ToChannels=250" + same3}, {"1040x14x14", "ToChannels=250" + same3}}) {
        const std::string text = side_by_side({layer}, "");
        CHECK(count_steps(plan_for(text, "avx512zen"), " in crossed tiles") == 1);
        CHECK(count_steps(plan_for(text, "avx512zen5"), " in crossed tiles") == 0);
        check_against_reference(text, "avx512zen");
    }
}

TEST_CASE("pixels of zeros leave the bits of crossed products as they are")
{
    const Network network(
        "Config Prefix=Case Input ToTensor=x Shape=256x14x14\n"
        "Conv FromTensor=x ToTensor=y ToChannels=384 FilterH=1 FilterW=1 Output FromTensor=y",
        "avx512zen");
    const Plan &plan = network.plan;
    Random random(1);
    const std::string params = random_params(plan.graph, plan.interface, random);
    Tensors inputs = random_inputs(plan.graph, random, 1);
    for (size_t i = 0; i < inputs["x"].size(); i++)
        inputs["x"][i] *= i % 196 % 37 == 5 ? 0 : 1;
    check_close(network.run(params, inputs), evaluate({plan.graph, plan.interface, params}, inputs), 1e-5);
}

TEST_CASE("crossed products do not depend on the units of channels, filters or pixels")
{
    constexpr Int channels = 256, pixels = 21, outputs = 192;
    const Network network(
        "Config Prefix=Case Input ToTensor=x Shape=256x1x21\n"
        "Conv FromTensor=x ToTensor=y ToChannels=192 FilterH=1 FilterW=1 Output FromTensor=y",
        "avx512zen", {"gcc", {"-Ofast"}});
    REQUIRE(count_steps(network.plan, "crossed") == 1);
    const auto unit = [](Int index, Int most) {
        return std::pow(10.0F, static_cast<float>(index % (2 * most + 1) - most));
    };
    Random random(1);
    std::vector<float> params = to_floats(random_params(network.plan.graph, network.plan.interface, random));
    Tensors inputs = random_inputs(network.plan.graph, random, 1);
    std::fill_n(params.begin(), outputs, 0); // the biases
    for (Int i = 0; i < outputs * channels; i++)
        params[outputs + i] *= i % channels == 5 ? 0 : unit(i / channels, 4) / unit(i % channels, 8);
    for (Int i = 0; i < channels * pixels; i++)
        inputs["x"][i] *= unit(i / pixels, 8) * unit(i % pixels, 10) * unit(i % pixels, 10);
    const std::string bytes = to_bytes(params);
    Tensors got = network.run(bytes, inputs),
            expected = evaluate({network.plan.graph, network.plan.interface, bytes}, inputs);
    for (Tensors *tensors : {&got, &expected})
        for (Int i = 0; i < outputs * pixels; i++)
            tensors->at("y")[i] /= unit(i / pixels, 4) * unit(i % pixels, 10) * unit(i % pixels, 10);
    check_close(got, expected, 1e-5);
}

void check_sparse_rows(const std::string &platform)
{
    const std::string text = R"(Config Prefix=Case Input ToTensor=x Shape=21x6x10
        Activation FromTensor=x ToTensor=a Kind=ReLU  Pooling FromTensor=a ToTensor=b Kind=Max2x2Stride2
        FullyConnected FromTensor=b ToTensor=c ToChannels=2100  Activation FromTensor=c ToTensor=d Kind=ReLU
        FullyConnected FromTensor=d ToTensor=y ToChannels=27  Output FromTensor=y)";
    CHECK(count_steps(plan_for(text, platform), "sparse") == 2);
    check_against_reference(text, platform);
}

PLATFORM_TEST("fully connected layers skip zeros", check_sparse_rows)

void check_dots(const std::string &platform)
{
    for (const char *config : {"", "MaxBatch=5"}) {
        const std::string text = fmt::format(R"(Config Prefix=Case {} Input ToTensor=x Shape=3x7x11
            FullyConnected FromTensor=x ToTensor=a ToChannels=1  BatchNorm FromTensor=a ToTensor=b
            FullyConnected FromTensor=x ToTensor=c ToChannels=3  Activation FromTensor=c ToTensor=d Kind=Tanh
            FullyConnected FromTensor=x ToTensor=e ToChannels=13
            Output FromTensor=b  Output FromTensor=d  Output FromTensor=e)",
                                             config);
        CHECK(count_steps(plan_for(text, platform), "dot products") >= 1);
        check_against_reference(text, platform);
    }
}

PLATFORM_TEST("fully connected layers with few outputs", check_dots)

TEST_CASE("threads divide the images of small fully connected layers")
{
    const std::vector<Layer> layers = {{"300x1x1", "ToChannels=200 FilterH=1 FilterW=1"},
                                       {"50x3x2", "ToChannels=24 FilterH=3 FilterW=2"}};
    for (const auto &[platform, precision, tiles] : {std::tuple{"avx512zen", "Float32", "crossed"},
                                                     {"avx2", "Float32", "dense"},
                                                     {"avx2", "Int16", "int16"}}) {
        const std::string text = side_by_side(layers, fmt::format("MaxBatch=60 Precision={}", precision));
        const Plan plan = plan_for(text, platform);
        CHECK(std::ranges::any_of(plan.program.inference, [&](const Launch &step) {
            return step.summary.contains(tiles) && 2 * step.grid.least_images.value_or(60) <= 60;
        }));
        check_against_reference(text, platform, {}, precision == std::string("Int16") ? 3e-3 : 1e-4);
    }
}

TEST_CASE("convolutions that differ only in their filters are one step")
{
    const std::string text = R"(Config Prefix=Case MaxBatch=2 Input ToTensor=x Shape=128x13x14
        Conv FromTensor=x ToTensor=a ToChannels=32 FilterH=3 FilterW=3  BatchNorm FromTensor=a ToTensor=b
        Activation FromTensor=b ToTensor=c Kind=SiLU
        Conv FromTensor=x ToTensor=other ToChannels=32 FilterH=3 FilterW=3
        Conv FromTensor=x ToTensor=d ToChannels=21 FilterH=3 FilterW=3  Activation FromTensor=d ToTensor=e Kind=SiLU
        Conv FromTensor=x ToTensor=late ToChannels=16 FilterH=3 FilterW=3  Activation FromTensor=late ToTensor=f Kind=SiLU
        Conv FromTensor=x ToTensor=g ToChannels=96 FilterH=1 FilterW=1
        Conv FromTensor=x ToTensor=h ToChannels=64 FilterH=1 FilterW=1  Scale FromTensor=h ToTensor=i
        Output FromTensor=c  Output FromTensor=other  Output FromTensor=e  Output FromTensor=f
        Output FromTensor=g  Output FromTensor=i)";
    for (const std::string platform : {"avx512zen", "avx2"}) {
        const Plan plan = plan_for(text, platform);
        CHECK(count_steps(plan, "-> 53x11x12;") == 1);
        CHECK(count_steps(plan, "-> 160x13x14;") == (platform == "avx2" ? 1 : 0));
        CHECK(count_steps(plan, "convolution") == (platform == "avx2" ? 4 : 5));
        check_against_reference(text, platform);
    }
}

TEST_CASE("siblings share no crossed products, and take nothing from a pipeline")
{
    const auto pair = [](const char *shape, const char *keys) {
        return fmt::format(R"(Config Prefix=Case Input ToTensor=x Shape={0}
            Conv FromTensor=x ToTensor=a {1}  Conv FromTensor=x ToTensor=b {1}
            Pooling FromTensor=a ToTensor=y Kind=Max2x2Stride2  Output FromTensor=y  Output FromTensor=b)",
                           shape, keys);
    };
    const Plan strided =
        plan_for(pair("256x28x28", "ToChannels=128 FilterH=2 FilterW=2 StrideH=2 StrideW=2"), "avx512zen");
    CHECK(count_steps(strided, "convolution") == 1);
    CHECK(count_steps(strided, "crossed") == 0);
    CHECK(count_steps(plan_for(pair("16x200x200", "ToChannels=64 FilterH=1 FilterW=1"), "avx2"),
                      "convolution") == 2);
}

TEST_CASE("a softmax of lines needs no Transpose")
{
    const std::string text = R"(Config Prefix=Case MaxBatch=3 Input ToTensor=x Shape=3x5x21
        Transpose FromTensor=x ToTensor=a Order=2,1,0  Softmax FromTensor=a ToTensor=b Log=Yes
        Transpose FromTensor=b ToTensor=y Order=2,1,0  Output FromTensor=y)";
    CHECK(plan_for(text).program.inference.size() == 1);
    check_against_reference(text, "native");
}

TEST_CASE("int16 in each kernel")
{
    std::vector<Layer> layers = fast_layers;
    layers.insert(layers.end(),
                  {{"600x9x9", "ToChannels=100 FilterH=1 FilterW=1"},
                   {"70x15x15", "ToChannels=200 FilterH=1 FilterW=1 StrideH=2 StrideW=2"},
                   {"70x15x15", "ToChannels=200 FilterH=1 FilterW=1 StrideH=2 StrideW=3 PaddingW=1"},
                   {"100x12x13", "ToChannels=90 FilterH=3 FilterW=2 DilationH=2 PaddingH=2"},
                   {"300x2x2", "ToChannels=500 FilterH=2 FilterW=2"},
                   {"1000x1x1", "ToChannels=300 FilterH=1 FilterW=1"}});
    const std::string config = "Precision=Int16 MaxBatch=3", text = side_by_side(layers, config);
    for (const char *platform : {"avx512vnni", "avx2"}) {
        CHECK(count_steps(plan_for(text, platform), "in int16 tiles") >= 2);
        CHECK(count_steps(plan_for(text, platform), "; int16 tiles") >= 6);
        check_against_reference(side_by_side(sample_of(layers, platform), config), platform, {}, 3e-3);
    }
    check_against_reference(side_by_side({layers[10], layers[12]}, "Precision=Int16"), "avx512vnni",
                            {.emulate = true}, 1e-3);
    for (const char *platform : {"avx512", "portable"})
        CHECK(count_steps(plan_for(text, platform), "int16") == 0);
}

TEST_CASE("int16 sums do not overflow at their bound, for inputs of any size")
{
    constexpr Int channels = 256, pixels = 20, outputs = 128;
    for (const char *platform : {"avx512vnni", "avx2"}) {
        const Network network(
            "Config Prefix=Case Precision=Int16 Input ToTensor=x Shape=256x1x20\n"
            "Conv FromTensor=x ToTensor=y ToChannels=128 FilterH=1 FilterW=1 Output FromTensor=y",
            platform, {"gcc", {"-Ofast"}});
        REQUIRE(count_steps(network.plan, "int16") == 1);
        // Filters and pixels are parallel, where Cauchy-Schwarz is tight. They have from 1 to 256 equal
        // elements.
        const auto element = [](Int vector, Int c) {
            return c < std::max<Int>(1, channels >> vector % 10) ? (c % 3 == 0 ? -1.0F : 1.0F) : 0;
        };
        for (const auto &[input_size, weight_size] : std::vector<std::pair<float, float>>{{1, 1},
                                                                                          {0, 1},
                                                                                          {1, 0},
                                                                                          {3e38F, 1e-3F},
                                                                                          {1e-25F, 1e20F},
                                                                                          {1e19F, -1e-25F},
                                                                                          {1e-11F, 1e-11F},
                                                                                          {1e-3F, 3e38F}}) {
            const std::string sizes = fmt::format("{} {}", input_size, weight_size);
            INFO(sizes);
            std::vector<float> params(outputs), x;
            for (Int i = 0; i < outputs * channels; i++)
                params.push_back(weight_size * element(i / channels, i % channels));
            for (Int i = 0; i < channels * pixels; i++)
                x.push_back(input_size * element(i % pixels, i / pixels));
            const std::string bytes = to_bytes(params);
            check_close(network.run(bytes, {{"x", x}}),
                        evaluate({network.plan.graph, network.plan.interface, bytes}, {{"x", x}}), 1e-3);
        }
    }
}

TEST_CASE("in int16, one huge value or a dark corner costs the other pixels nothing")
{
    const Network network(side_by_side({{"96x6x6", "ToChannels=128 FilterH=1 FilterW=1"}}, "Precision=Int16"),
                          "avx512vnni");
    const Plan &plan = network.plan;
    REQUIRE(count_steps(plan, "int16") == 1);
    Random random(1);
    std::string params = random_params(plan.graph, plan.interface, random);
    params.replace(0, 128 * float_bytes, 128 * float_bytes, '\0'); // the biases
    Tensors inputs = random_inputs(plan.graph, random, 1);
    inputs["x0"][0] = 1e12F;
    for (size_t i = 1; i < inputs["x0"].size(); i += 36)
        inputs["x0"][i] *= 1e-9F;
    const Tensors got = network.run(params, inputs),
                  expected = evaluate({plan.graph, plan.interface, params}, inputs);
    for (Int pixel = 0; pixel < 36; pixel++) {
        const auto column = [&](const Tensors &all) {
            return Tensors{{"y", slice(all.at("y0"), {128, 36}, 1, pixel, 1, 1)}};
        };
        check_close(column(got), column(expected), 1e-3);
    }
}

TEST_CASE("layers run line by line where the tensors between them are large")
{
    const std::string text =
        R"(Config Prefix=Case MaxBatch=2 L1DataCachePerThread=16k L2CachePerThreadExL1=200k
        Input ToTensor=x Shape=3x301x63
        Conv FromTensor=x ToTensor=a ToChannels=24 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
        Pooling FromTensor=a ToTensor=b Kind=Max FilterH=3 FilterW=3 StrideH=2 StrideW=2 RoundUp=Yes
        Conv FromTensor=b ToTensor=c ToChannels=40 FilterH=1 FilterW=1
        Activation FromTensor=c ToTensor=d Kind=SiLU
        Conv FromTensor=d ToTensor=e ToChannels=40 FilterH=5 FilterW=3 PaddingH=4 PaddingW=1 DilationH=2 Groups=40
        Conv FromTensor=e ToTensor=f ToChannels=24 FilterH=1 FilterW=1
        Add FromTensor1=f FromTensor2=b ToTensor=g
        Conv FromTensor=g ToTensor=y ToChannels=24 FilterH=2 FilterW=2 StrideH=3 PaddingH=1 Groups=2
        Output FromTensor=y)";
    for (const char *platform : {"avx512vnni", "avx2"}) {
        std::vector<std::string> pipes;
        const Plan plan = plan_for(text, platform);
        for (const Tensor &tensor : plan.schedule.tensors)
            if (tensor.pipe)
                pipes.push_back(tensor.name);
        CHECK(pipes == std::vector<std::string>{"a", "d", "e", "g"});
        check_against_reference(text, platform);
    }
}

TEST_CASE("depthwise layers with long strides, on lines of several tiles")
{
    const std::vector<Layer> layers = {
        {"20x6x150", "ToChannels=20 Groups=20 FilterH=2 FilterW=3 StrideW=5"},
        {"7x3x74", "ToChannels=21 Groups=7 FilterH=3 FilterW=11 StrideW=2 DilationW=2"},
        {"20x6x150", "ToChannels=20 Groups=20 FilterH=1 FilterW=13 StrideW=2 PaddingW=6"}};
    for (const char *platform : {"native", "portable"})
        check_against_reference(side_by_side(layers, ""), platform);
}

void check_planar(const std::string &platform)
{
    const std::string text =
        R"(Config Prefix=Case MaxBatch=2 L1DataCachePerThread=32k L2CachePerThreadExL1=96k
        Input ToTensor=x Shape=3x37x141
        Pooling FromTensor=x ToTensor=mean Kind=AvgGlobal  Mul FromTensor1=x FromTensor2=mean ToTensor=a Broadcast=Yes
        PRelu FromTensor=a ToTensor=b
        Conv FromTensor=b ToTensor=c ToChannels=1 FilterH=3 FilterW=5 StrideW=2 PaddingH=1 PaddingW=3 DilationH=2
        Pooling FromTensor=c ToTensor=d Kind=Max FilterH=3 FilterW=4 StrideW=3 PaddingW=1 RoundUp=Yes
        Pooling FromTensor=d ToTensor=e Kind=Avg FilterH=7 FilterW=7 PaddingH=3 PaddingW=3  BatchNorm FromTensor=e ToTensor=f
        Resize FromTensor=f ToTensor=g Mode=Cubic Height=50 Width=77  Output FromTensor=g
        Pad FromTensor=x ToTensor=h PaddingH=2 PaddingW=19 Value=3  Output FromTensor=h
        Scale FromTensor=x ToTensor=i  Output FromTensor=i
        Input ToTensor=deep Shape=21x12x33  PRelu FromTensor=deep ToTensor=j
        Conv FromTensor=j ToTensor=k ToChannels=1 FilterH=1 FilterW=1  Output FromTensor=k
        Conv FromTensor=g ToTensor=l ToChannels=23 FilterH=3 FilterW=3  PRelu FromTensor=l ToTensor=m  Output FromTensor=m)";
    const Plan plan = plan_for(text, platform);
    CHECK(count_steps(plan, "; planar") == std::ssize(plan.program.inference));
    check_against_reference(text, platform);
}

PLATFORM_TEST("images with few channels stay planar", check_planar)

void check_planar_depthwise(const std::string &platform)
{
    const std::string text = R"(Config Prefix=Case MaxBatch=2  Input ToTensor=x Shape=19x13x79
        Conv FromTensor=x ToTensor=a ToChannels=19 Groups=19 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
        Add FromTensor1=a FromTensor2=x ToTensor=b  PRelu FromTensor=b ToTensor=c
        Conv FromTensor=c ToTensor=d ToChannels=19 Groups=19 FilterH=7 FilterW=4 PaddingH=8 PaddingW=19 DilationW=2
        Conv FromTensor=d ToTensor=e ToChannels=19 Groups=19 FilterH=1 FilterW=16  Output FromTensor=e)";
    CHECK(count_steps(plan_for(text, platform), "; planar") == 3);
    check_against_reference(text, platform);
}

PLATFORM_TEST("depthwise layers on long planar lines stay planar", check_planar_depthwise)

TEST_CASE("lines too long for the cache, and strong reductions, do not stay planar")
{
    const Plan plan =
        plan_for(R"(Config Prefix=Case Input ToTensor=x Shape=32x1x480000  Input ToTensor=w Shape=1x1x65536
        Conv FromTensor=x ToTensor=y ToChannels=1 FilterH=1 FilterW=7  Output FromTensor=y
        Resize FromTensor=w ToTensor=z Mode=Cubic Antialias=Yes Height=1 Width=64  Output FromTensor=z)");
    CHECK(count_steps(plan, "; planar") == 0);
}

TEST_CASE("the first steps take a batch one image at a time, and hand their tensors on")
{
    const std::string text = R"(
        Config Prefix=Case MaxBatch=9 L1DataCachePerThread=8k L2CachePerThreadExL1=1536k L3CachePerThreadExL1L2=2048k
        Input ToTensor=x Channels=16 Height=48 Width=48
        Conv FromTensor=x ToTensor=a ToChannels=32 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
        Conv FromTensor=a ToTensor=b ToChannels=32 FilterH=1 FilterW=1  Add FromTensor1=a FromTensor2=b ToTensor=c
        Pooling FromTensor=c ToTensor=early Kind=AvgGlobal  Output FromTensor=early
        Conv FromTensor=c ToTensor=d ToChannels=16 FilterH=3 FilterW=3 StrideH=9 StrideW=9
        Conv FromTensor=c ToTensor=e ToChannels=20 FilterH=3 FilterW=3 StrideH=8 StrideW=8
        FullyConnected FromTensor=d ToTensor=f ToChannels=300  FullyConnected FromTensor=e ToTensor=g ToChannels=300
        Add FromTensor1=f FromTensor2=g ToTensor=y  Output FromTensor=y)";
    const Plan plan = plan_for(text, "avx2");
    CHECK(plan.program.lead_steps >= 4);
    for (const Launch &launch : std::span(plan.program.inference).first(plan.program.lead_steps))
        CHECK(!launch.summary.starts_with("fully connected"));
    CHECK(std::ranges::any_of(plan.arena.blocks, [](const auto &entry) { return entry.second.carried; }));
    check_against_reference(text, "avx2");
}

TEST_CASE("the lead stops before quantized layers, whose records span the batch")
{
    const std::string text =
        R"(Config Prefix=Case MaxBatch=9 L2CachePerThreadExL1=1024k L3CachePerThreadExL1L2=1024k
        Input ToTensor=x Shape=3x60x60  Conv FromTensor=x ToTensor=a ToChannels=16 FilterH=3 FilterW=3
        Conv FromTensor=a ToTensor=b ToChannels=16 FilterH=3 FilterW=3
        Conv FromTensor=b ToTensor=c ToChannels=16 FilterH=3 FilterW=3
        QuantizedLinear FromTensor=c ToTensor=y ToChannels=8 Format=F16  Output FromTensor=y)";
    const Plan plan = plan_for(text, "avx2");
    CHECK(plan.program.lead_steps > 0);
    CHECK(plan.program.lead_steps <= plan.program.inference.size() - 2);
    check_against_reference(text, "avx2");
}

TEST_CASE("no pixel is computed that nothing reads")
{
    const std::string text =
        R"(Config Prefix=Case Input ToTensor=x Shape=8x11x12  Input ToTensor=gain Shape=8x1x1
        Conv FromTensor=x ToTensor=a ToChannels=8 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
        Conv FromTensor=a ToTensor=b ToChannels=8 FilterH=1 FilterW=1
        Add FromTensor1=b FromTensor2=x ToTensor=c  Mul FromTensor1=c FromTensor2=gain ToTensor=d Broadcast=Yes
        Conv FromTensor=d ToTensor=e ToChannels=5 FilterH=1 FilterW=1 StrideH=2 StrideW=3
        Conv FromTensor=d ToTensor=f ToChannels=4 FilterH=1 FilterW=1 StrideH=2 StrideW=3
        Pooling FromTensor=f ToTensor=g Kind=Avg2x2Stride2  Softmax FromTensor=g ToTensor=h
        Output FromTensor=e  Output FromTensor=h)";
    const Plan plan = plan_for(text);
    CHECK(count_steps(plan, "3x3 convolution of stride 2x3, 8x11x12 -> 8x6x4") == 1);
    CHECK(count_steps(plan, "1x1 convolution, 8x6x4 -> ") == 3);
    check_against_reference(text, "native");
}

TEST_CASE("an average goes before a 1x1 convolution")
{
    const std::string text = R"(Config Prefix=Case Input ToTensor=x Shape=20x9x9
        Conv FromTensor=x ToTensor=a ToChannels=7 FilterH=1 FilterW=1
        Pooling FromTensor=a ToTensor=b Kind=Avg3x3Stride2 PaddingH=1  BatchNorm FromTensor=b ToTensor=y  Output FromTensor=y)";
    CHECK(count_steps(plan_for(text), "1x1 convolution, 20x5x4 -> 7x5x4") == 1);
    check_against_reference(text, "native");
}

TEST_CASE("transformed weights keep a Net within three times its parameters")
{
    const Plan plan =
        plan_for(side_by_side(std::vector<Layer>(6, {"512x56x56", "ToChannels=512" + same3}), ""));
    CHECK(count_steps(plan, "Winograd") == 6);
    CHECK(plan.program.constant_floats * float_bytes <= 3 * plan.interface.params_bytes);
}

} // namespace
} // namespace ingot::test
