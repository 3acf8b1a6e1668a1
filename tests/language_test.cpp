#include "emit/emit.h"
#include "language/parse.h"
#include "support/network.h"
#include "support/text.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

const std::string head = "Config Prefix=P\nInput ToTensor=x Channels=6 Height=8 Width=8\n";

/// The whole diagnostic for a graph whose third line is `line`.
std::string diagnose(const std::string &line)
{
    const Source source{"net.graph", head + line + "\nOutput FromTensor=y\n"};
    try {
        make_plan(parse(source), "");
    } catch (const UserError &error) {
        return diagnostic(source, error);
    }
    return "accepted\n";
}

std::string emitted(const std::string &bytes)
{
    const Plan plan = plan_for(decode_text(bytes));
    return emit_header(plan) + emit_source(plan);
}

TEST_CASE("a diagnostic shows the line, with a caret under the cause")
{
    CHECK(diagnose("Conv FromTensor=x ToTensor=y\tGroups=4 ToChannels=8 FilterH=1 FilterW=1") ==
          "net.graph:3:30: error: y has 4 groups, but its input x has 6 channels; Groups must divide 6\n"
          "Conv FromTensor=x ToTensor=y Groups=4 ToChannels=8 FilterH=1 FilterW=1\n"
          "                             ^\n");
}

TEST_CASE("each mistake gets its own message")
{
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"softmax FromTensor=x ToTensor=y",
         "3:1: error: 'softmax' is not a statement; did you mean Softmax?"},
        {"Softmax FromTenser=x ToTensor=y",
         "3:9: error: Softmax has no key 'FromTenser'; did you mean FromTensor?"},
        {"Softmax FromTensor=X ToTensor=y", "3:9: error: nothing writes X; did you mean x?"},
        {"Softmax FromTensor=x", "3:1: error: this Softmax lacks ToTensor"},
        {"Softmax FromTensor=x FromTensor=x", "3:22: error: this Softmax has FromTensor twice"},
        {"Softmax FromTensor= ToTensor=y", "3:9: error: 'FromTensor' has no value"},
        {"Softmax FromTensor x", "3:9: error: FromTensor has no value; write FromTensor=value"},
        {"Softmax FromTensor=y ToTensor=y", "3:9: error: y depends on itself; a graph may have no cycle"},
        {"Softmax FromTensor=x ToTensor=x", "3:22: error: x is written twice; the first time is on line 2"},
        {"Softmax FromTensor=x ToTensor=y*/", "3:31: error: ToTensor must be a name of ASCII letters, digits "
                                              "and _ that does not begin with a digit, not 'y*/'"},
        {"FullyConnected FromTensor=x ToTensor=y ToChannels=99999999999999999999",
         "3:51: error: ToChannels must be a whole number from 1 to 2147483647, not '99999999999999999999'"},
        {"FullyConnected FromTensor=x ToTensor=y ToChannels=2000000000",
         "3:1: error: yWeights is 2000000000x6x8x8, which is more than the limit of 2^36 elements"},
        {"BatchNorm FromTensor=x ToTensor=y Epsilon=0,001",
         "3:43: error: Epsilon must be a real number such as 0.5 or 1e-5, within the range of float32, not "
         "'0,001'"},
        {"Activation FromTensor=x ToTensor=y Kind=ReLU Param=1e39",
         "3:52: error: Param must be a real number such as 0.5 or 1e-5, within the range of float32, not "
         "'1e39'"},
        {"Activation FromTensor=x ToTensor=y Kind=SiLU Param=2", "3:46: error: SiLU takes no Param"},
        {"Conv FromTensor=x ToTensor=y ToChannels=1 FilterH=3 FilterW=5 DilationW=2",
         "3:53: error: the window of y spans 3x9, but its input x is only 8x8 with padding"},
    };
    for (const auto &[line, message] : cases)
        CHECK(std::string(split(diagnose(line), '\n').front()) == "net.graph:" + message);
}

TEST_CASE("text as editors save it gives the same code")
{
    const std::string clean =
        head + "BatchNorm FromTensor=x ToTensor=y_1 Epsilon=0.001\nOutput FromTensor=y_1\n";
    const auto replaced = [&](char letter, const std::string &with) {
        std::string text;
        for (const char old : clean)
            text += old == letter ? with : std::string(1, old);
        return text;
    };
    std::string utf16 = "\xff\xfe";
    for (const char letter : replaced('\n', "\r\n"))
        utf16 += {letter, '\0'};

    for (const std::string &text :
         {replaced('\n', "\r\n"), replaced('\n', "\r"), replaced(' ', "\t"), replaced(' ', "\u00a0"),
          replaced('=', " = "), replaced('\n', " # caf\xe9\n"), "\xef\xbb\xbf" + clean,
          clean.substr(0, clean.size() - 1), utf16,
          head + "BatchNorm Epsilon=+1E-3 ToTensor=y_1 FromTensor=x Output FromTensor=y_1#"}) {
        CAPTURE(text);
        CHECK((emitted(text) == emitted(clean)));
    }
}

TEST_CASE("cache sizes take NN-512's units")
{
    const Plan plan =
        plan_for("Config Prefix=P Platform=AVX512Float32 L1DataCachePerThread=32kB L2CachePerThreadExL1=1MiB "
                 "L3CachePerThreadExL1L2=5000 Input ToTensor=x Channels=1 Softmax FromTensor=x ToTensor=y "
                 "Output FromTensor=y");
    CHECK(plan.target.name == "avx512");
    CHECK(plan.target.caches.l1 == 32 * kib);
    CHECK(plan.target.caches.l2 == 32 * kib + mib);
    CHECK(plan.target.caches.l3 == 5000);
}

TEST_CASE("a long chain written backwards needs no deep stack")
{
    std::string text = "Config Prefix=P Input ToTensor=t0 Channels=1 Output FromTensor=t50000\n";
    for (int i = 50000; i > 0; i--)
        text += fmt::format("Softmax FromTensor=t{} ToTensor=t{}\n", i - 1, i);
    CHECK(plan_for(text).schedule.steps.size() == 50000);
}

TEST_CASE("docs/language.md is what ingot doc prints")
{
    CHECK((must_run({INGOT_PROGRAM, "doc"}) == slurp(root / "docs/language.md")));
}

} // namespace
} // namespace ingot::test
