// A tile that a compiler keeps in memory gives the right result, at a third of the speed.

#include "emit/emit.h"
#include "support/network.h"
#include "support/text.h"

#include <doctest/doctest.h>
#include <regex>

namespace ingot::test {
namespace {

struct Loop {
    Int products = 0, spills = 0;
};

/// The loops that have no label inside, and at least this many products. A spill stores a vector to the
/// stack.
std::vector<Loop> inner_loops(const std::string &assembly, Int least_products)
{
    const std::regex product(R"(\t(fmla|sdot|sadalp|vfmadd|vpdp).*)");
    const std::regex spill(R"(\tst[rp]\t[qds]\d+.*\[sp.*|\tvmov\w+\t%[yz]mm\d+, -?\d*\(%r[sb]p\).*)");
    std::vector<Loop> loops;
    std::string label = "none";
    Loop loop;
    for (const std::string_view line : split(assembly, '\n')) {
        if (line.ends_with(':')) {
            label = line.substr(0, line.size() - 1);
            loop = {};
        }
        loop.products += std::regex_match(line.begin(), line.end(), product) ? 1 : 0;
        loop.spills += std::regex_match(line.begin(), line.end(), spill) ? 1 : 0;
        if (!line.starts_with("\t.") && line.ends_with(label) && loop.products >= least_products)
            loops.push_back(loop);
    }
    return loops;
}

/// `tile` is the number of products in the convolution's loop.
void check_registers(const std::string &text, const std::string &platform, std::vector<std::string> command,
                     Int tile)
{
    INFO(platform, " by ", command.front());
    const TemporaryFolder folder;
    write_files(folder.path, emit(plan_for(text, platform)));
    command.insert(command.end(), {"-O2", "-S", "-fno-verbose-asm", folder / "Net.c", "-o", "-"});
    const std::vector<Loop> loops = inner_loops(must_run(command), std::min<Int>(tile, 20));
    CHECK(std::ranges::contains(loops, tile, &Loop::products));
    for (const Loop &loop : loops)
        CHECK_MESSAGE(loop.spills == 0, "in a loop of ", loop.products, " products");
}

TEST_CASE("neon's inner loops keep their tiles in registers")
{
    const std::string gcc = "aarch64-linux-gnu-gcc";
    if (!have_tools({gcc}))
        return;
    const std::string text = R"(Config Prefix=Net MaxBatch=24  Input ToTensor=x Channels=64 Height=14 Width=14
        Conv FromTensor=x ToTensor=a ToChannels=64 FilterH=1 FilterW=1
        Pooling FromTensor=a ToTensor=b Kind=AvgGlobal
        QuantizedLinear FromTensor=b ToTensor=y ToChannels=64 Format=Q4_0  Output FromTensor=y)";
    check_registers(text, "neondot", {gcc}, 24);
    check_registers(text, "neondot", {clang, "--target=aarch64-linux-gnu"}, 24);
}

#if defined(__x86_64__)
TEST_CASE("x86 inner loops keep their tiles in registers")
{
    const std::string text = R"(Config Prefix=Net  Input ToTensor=x Channels=64 Height=24 Width=24
        Conv FromTensor=x ToTensor=a ToChannels=64 FilterH=1 FilterW=1
        Conv FromTensor=a ToTensor=y ToChannels=64 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1  Output FromTensor=y)";
    const std::string wide = R"(Config Prefix=Net  Input ToTensor=x Channels=256 Height=10 Width=10
        Conv FromTensor=x ToTensor=y ToChannels=256 FilterH=1 FilterW=1  Output FromTensor=y)";
    for (const char *compiler : {"gcc", clang}) {
        check_registers(text, "avx512", {compiler}, 24);
        check_registers(text, "avx2", {compiler}, 12);
        check_registers(wide, "avx512zen", {compiler}, 60);
    }
}
#endif

} // namespace
} // namespace ingot::test
