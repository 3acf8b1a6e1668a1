// What users rely on in the emitted files, beyond their results.

#include "emit/emit.h"
#include "support/random.h"
#include "support/text.h"

#include <array>
#include <doctest/doctest.h>
#include <ranges>

namespace ingot::test {
namespace {

/// Has most float kernels, and enough work for several threads.
const std::string network_text = R"(
Config Prefix=Net
Input ToTensor=x Channels=3 Height=40 Width=37
Pad FromTensor=x ToTensor=p PaddingW=1
Pooling FromTensor=p ToTensor=q Kind=Max FilterH=1 FilterW=3
Conv FromTensor=q ToTensor=a ToChannels=40 FilterH=5 FilterW=5 StrideH=2 StrideW=2 PaddingH=2 PaddingW=2
BatchNorm FromTensor=a ToTensor=b
Activation FromTensor=b ToTensor=c Kind=SiLU
Conv FromTensor=c ToTensor=d ToChannels=40 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1 Groups=20
Add FromTensor1=c FromTensor2=d ToTensor=double
Conv FromTensor=double ToTensor=e ToChannels=33 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
Concat FromTensor1=e FromTensor2=c ToTensor=f
BatchNorm FromTensor=f ToTensor=g
Activation FromTensor=g ToTensor=h Kind=GELU
Pooling FromTensor=h ToTensor=i Kind=Max3x3Stride2
Conv FromTensor=i ToTensor=k ToChannels=192 FilterH=1 FilterW=1
Softmax FromTensor=k ToTensor=j
FullyConnected FromTensor=j ToTensor=y ToChannels=21
Output FromTensor=y
)";

void check_compilers(const std::string &platform)
{
    // Emulated code has its own level.
    std::vector<std::vector<std::string>> levels = {{"-O0"}, {"-Og"}, {"-O2"}, fast_math};
    levels.resize(runs_here(platform) ? levels.size() : 1);
    // In a sample the compilers take turns, and start the other way round on portable.
    for (const auto &[turn, compiler] : std::views::enumerate(std::array{"gcc", clang}))
        for (const auto &[index, level] : std::views::enumerate(levels))
            if (sampled(index + turn + (platform == "portable" ? 1 : 0))) {
                INFO(fmt::format("{} {}", compiler, level.front()));
                check_against_reference(network_text, platform, {compiler, level});
            }
}

PLATFORM_TEST("GCC and Clang at each level", check_compilers)

TEST_CASE("portable code builds with a compiler that has no extensions")
{
    check_against_reference(network_text, "portable", tcc);
}

TEST_CASE("x86 code runs through SIMDe")
{
    for (const std::string platform : {"avx512vnni", "avx512", "avx2"})
        // Other tests emulate the platforms that this CPU lacks.
        if (platform == "avx512vnni" || runs_here(platform))
            check_against_reference(network_text, platform, {.emulate = true});
}

TEST_CASE("the API keeps its promises under the sanitizers")
{
    for (const char *sanitizers : {"-fsanitize=address,undefined", "-fsanitize=thread"}) {
        const Network network(network_text, "native",
                              {clang, {"-O1", sanitizers, "-fno-sanitize-recover=all"}});
        must_run({network.link(programs / "api.c", {"-lm"})});
    }
}

TEST_CASE("the threader runs each task once and each pass in turn, however late its threads are")
{
    const TemporaryFolder folder;
    for (const char *flag : {"-O2", "-fsanitize=thread"}) {
        must_run({clang, flag, "-pthread", "-I", root, programs / "threader.c", "-o", folder / "threader"});
        must_run({folder / "threader", "1500"});
    }
}

TEST_CASE("a shortage of memory or threads gives a message and no leak")
{
    const Network network(network_text, "native", unoptimized);
    must_run({network.link(programs / "shortage.c",
                           {"-Wl,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free,"
                            "--wrap=pthread_create,--wrap=pthread_join"})});
}

TEST_CASE("NetLoad explains a file that it cannot use")
{
    const Network network(network_text, "portable", tcc);
    const std::string load = network.link(programs / "load.c");
    const Int bytes = network.plan.interface.params_bytes;
    const auto file_of = [&](Int size) { return network.folder.write("params", std::string(size, 0)); };
    const std::string path = file_of(bytes);
    CHECK(must_run({load, path}) == "portable");
    CHECK(run({load, file_of(4)}).err ==
          fmt::format("NetNetLoad: {} has 4 bytes, but this network's parameters take {}; the file is cut "
                      "short, or belongs to another graph",
                      path, bytes));
    CHECK(run({load, file_of(bytes + 1)}).err.ends_with("or is not a .params file"));
    CHECK(run({load, network.folder.path}).err.ends_with("is not a regular file"));
    CHECK(run({load, path + "2"}).err.ends_with("params2: No such file or directory"));
}

TEST_CASE("linked parameters run in the caller's memory, also with no threads and no heap")
{
    const TemporaryFolder folder;
    const Plan plan = plan_for(network_text);
    Random random(1);
    const std::string params = random_params(plan.graph, plan.interface, random);
    const std::string linked = fmt::format("-DNet_LINK_PARAMS=\"{}\"", folder.write("params", params));
    const Tensors ones = {{"x", std::vector<float>(plan.graph[0].shape.elements(), 1)}};
    const auto check_run = [&](const Network &network, const char *threads) {
        const std::string program = network.link(
            programs / "own_memory.c", {"-Wl,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free"});
        check_close({{"y", to_floats(must_run({program, threads}))}},
                    evaluate({plan.graph, plan.interface, params}, ones, 1));
    };
    check_run(Network(network_text, "native", {clang, {"-O0", linked}}), "3");

    const Network bare(network_text, "portable",
                       {"gcc", {"-O1", linked, "-DINGOT_NO_THREADS", "-DINGOT_NO_HEAP"}});
    check_run(bare, "1");
    const std::string needed = must_run({"nm", "--undefined-only", bare.folder / "network.o"});
    for (const char *name : {"pthread", "sched", "alloc", "memalign", "free", "open", "mmap"})
        CHECK_MESSAGE(!needed.contains(name), needed);

    for (const size_t size : {params.size() - 1, params.size() + 1})
        for (const char *compiler : {"gcc", clang}) {
            folder.write("params", std::string(size, 0));
            const Finished built =
                run({compiler, "-c", linked, bare.folder / "Net.c", "-o", folder / "Net.o"});
            CHECK(built.status != 0);
            CHECK(built.err.contains(fmt::format("must have {} bytes", params.size())));
        }
}

TEST_CASE("prefetches meet only pages that are mapped")
{
    for (const std::string layer :
         {"Channels=256 QuantizedLinear ToChannels=256 Format=Q8_0",
          "Channels=256 QuantizedLinear ToChannels=256 Format=F16",
          "Shape=64x8x8 Conv ToChannels=64 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1"})
        for (const std::string &platform : native_and("avx2")) {
            INFO(layer, " on ", platform);
            const Network network(
                fmt::format(
                    "Config Prefix=Net MaxBatch=24 Input ToTensor=x {} FromTensor=x ToTensor=y Output FromTensor=y",
                    layer),
                platform,
                {clang,
                 {"-O0", "-D__builtin_prefetch(address, ...)=({ void ask(const void *); ask(address); })",
                  "-Wno-gnu"}});
            must_run({network.link(programs / "prefetches.c")});
        }
}

#if defined(__x86_64__)
TEST_CASE("NetCreate reports a CPU that lacks the instructions")
{
    for (const char *platform : {"avx512zen5", "avx512zen", "avx512vnni", "avx512bw", "avx512", "avx2"}) {
        const Network network(network_text, platform, {"gcc", {"-D__builtin_cpu_supports(x)=0"}, false});
        must_run({network.link(programs / "wrong_cpu.c")});
    }
}

TEST_CASE("NN-512's build line works from C++, with no -lm, and only prefixed names are exported")
{
    const TemporaryFolder folder;
    write_files(folder.path, emit(plan_for(network_text, "avx512")));
    must_run({"gcc", "-c", "-w", "-std=c99", "-pthread", "-Ofast", "-mavx512f", folder / "Net.c", "-o",
              folder / "Net.o"});
    const std::string caller = "#include \"Net.h\"\nint main() { NetNetDestroy(nullptr); }\n";
    must_run({"gcc", "-Wall", "-Werror", folder.write("main.cpp", caller), folder / "Net.o", "-pthread", "-o",
              folder / "main"});

    const std::string symbols =
        must_run({"nm", "--defined-only", "--extern-only", "--format=posix", folder / "Net.o"});
    CHECK(!symbols.empty());
    for (const std::string_view symbol : split(symbols, '\n'))
        CHECK_MESSAGE((symbol.starts_with("NetNet") || symbol.starts_with("NetEngine")), symbol);
}
#endif

} // namespace
} // namespace ingot::test
