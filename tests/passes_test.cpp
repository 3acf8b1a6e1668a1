#include "examples/examples.h"
#include "report/words.h"
#include "support/network.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

const std::string small_image = "Config Prefix=P Input ToTensor=x Channels=16 Height=6 Width=6\n";

std::string conv(const std::string &from, const std::string &to)
{
    return fmt::format("Conv FromTensor={} ToTensor={} ToChannels=16 FilterH=1 FilterW=1\n", from, to);
}

/// Each step as kernel(name+fused+layers).
std::string steps_of(const std::string &layers)
{
    const Plan plan = plan_for(small_image + layers);
    std::vector<std::string> steps;
    for (size_t i = 0; i < plan.schedule.steps.size(); i++) {
        std::vector<std::string> names = fused_names(plan.graph, plan.schedule.steps[i]);
        names.insert(names.begin(), plan.graph[plan.schedule.steps[i].node].name);
        steps.push_back(fmt::format("{}({})", plan.program.inference[i].kernel, fmt::join(names, "+")));
    }
    return fmt::format("{}", fmt::join(steps, " "));
}

TEST_CASE("elementwise layers fuse into the convolution before or after them")
{
    CHECK(steps_of("BatchNorm FromTensor=x ToTensor=n Activation FromTensor=n ToTensor=r Kind=ReLU " +
                   conv("r", "c") +
                   "BatchNorm FromTensor=c ToTensor=m Add FromTensor1=x FromTensor2=m ToTensor=y Output "
                   "FromTensor=y") == "remap(x) conv(c+n+r+m+y) remap(y)");
}

TEST_CASE("a tensor that is read twice is not fused away")
{
    CHECK(steps_of(conv("x", "c") + "Add FromTensor1=c FromTensor2=c ToTensor=y Output FromTensor=y") ==
          "remap(x) conv(c) elementwise(y) remap(y)");
}

TEST_CASE("Concat costs no step, unless a tensor must be in two places")
{
    const std::string both = conv("x", "a") + "Concat FromTensor1=x FromTensor2=a ToTensor=b ";
    CHECK(steps_of(both + "Output FromTensor=b") == "remap(x) conv(a) remap(b)");
    CHECK(steps_of(both + "Concat FromTensor1=b FromTensor2=a ToTensor=y Output FromTensor=y") ==
          "remap(x) conv(a) elementwise(y) remap(y)");
}

TEST_CASE("layers that need no channels stay in the caller's layout")
{
    CHECK(steps_of("Activation FromTensor=x ToTensor=y Kind=ReLU Output FromTensor=y") == "elementwise(y)");
    CHECK(steps_of("FullyConnected FromTensor=x ToTensor=y ToChannels=3 Output FromTensor=y") == "dots(y)");
}

TEST_CASE("the arena of a chain holds two tensors")
{
    std::string text = small_image + conv("x", "t0");
    for (int i = 0; i < 10; i++)
        text += conv(fmt::format("t{}", i), fmt::format("t{}", i + 1));
    CHECK(plan_for(text + "Output FromTensor=t10").arena.floats == 2 * 16 * 6 * 6);
}

TEST_CASE("the examples keep NN-512's parameter layout")
{
    struct Layout {
        const char *name;
        Int bytes;
        uint32_t hash; // of each field's name and shape, in order
    };
    for (const Layout &expected : std::vector<Layout>{{"DenseNet121", 32290976, 3407975023},
                                                      {"DenseNet169", 57288352, 716806897},
                                                      {"DenseNet201", 81040032, 4138502196},
                                                      {"DenseNet265", 135034528, 330315747},
                                                      {"ResNeXt101", 177538000, 1385917533},
                                                      {"ResNeXt152", 241001424, 1363821679},
                                                      {"ResNeXt50", 100525008, 4287228931},
                                                      {"ResNet101", 178828704, 2529893767},
                                                      {"ResNet152", 241679776, 3046841152},
                                                      {"ResNet50", 102546848, 286496020}}) {
        const Plan plan = plan_for(example_graph(expected.name));
        uint32_t hash = 0;
        for (const ParamField &field : plan.interface.fields)
            for (const char letter : field.name + Shape{field.sizes}.text())
                hash = hash * 131 + letter;
        CHECK(plan.graph.config.prefix == expected.name);
        CHECK(plan.interface.params_bytes == expected.bytes);
        CHECK(hash == expected.hash);
    }
}

TEST_CASE("ResNet50's Engine needs less than 16 MB")
{
    const Plan plan = plan_for(example_graph("ResNet50"));
    CHECK(plan.arena.floats * float_bytes + 2 * scratch_bytes(plan.program.inference) < 16'000'000);
}

} // namespace
} // namespace ingot::test
