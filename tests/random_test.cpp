// Seeded random graphs against the reference. INGOT_FIRST_SEED and INGOT_SEEDS choose others.

#include "support/random.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

double tolerance_of(const std::string &text)
{
    const auto has = [&](std::string_view word) { return text.contains(word); };
    return has("=Int8") || has("=BFloat16") ? 0.1 : has("=Int16") ? 1e-2 : 1e-4;
}

void check_random_graphs(const std::string &platform)
{
    // Each platform draws its own graphs.
    const Int first = setting("INGOT_FIRST_SEED", 1'000'000 * std::ssize(platform));
    for (Int seed = first; seed < first + setting("INGOT_SEEDS", thorough() ? 24 : 8); seed++) {
        const Toolchain toolchain{"gcc", {fmt::format("-O{}", setting("INGOT_OPTIMIZE", seed % 2 * 2))}};
        const auto fault_of = [&](const std::string &text) {
            return fault_against_reference(text, platform, toolchain, tolerance_of(text));
        };
        Random random(seed);
        const std::string text = random_graph(random);
        std::string fault = fault_of(text);
        if (!fault.empty())
            fault =
                fmt::format("seed {}: {}\n{}", seed, fault,
                            shrink(text, [&](const std::string &part) { return !fault_of(part).empty(); }));
        CHECK_MESSAGE(fault.empty(), fault);
    }
}

PLATFORM_TEST("random graphs", check_random_graphs)

TEST_CASE("a failing graph shrinks to the layers that make it fail")
{
    const std::string text = "Config Prefix=Drawn\n"
                             "Input ToTensor=a Shape=4x6x6\n"
                             "Pooling Kind=Max2x2Stride2 FromTensor=a ToTensor=b\n"
                             "Scale FromTensor=b ToTensor=c\n"
                             "Softmax FromTensor=c ToTensor=d\n"
                             "Add FromTensor1=b FromTensor2=d ToTensor=e\n"
                             "Output FromTensor=e\n";
    const auto fails = [](const std::string &part) {
        return part.contains("Scale") && part.contains("Softmax");
    };
    CHECK(shrink(text, fails) == "Config Prefix=Drawn\n"
                                 "Input ToTensor=b Shape=4x3x3\n"
                                 "Scale FromTensor=b ToTensor=c\n"
                                 "Softmax FromTensor=c ToTensor=d\n"
                                 "Output FromTensor=d\n");
}

} // namespace
} // namespace ingot::test
