// Files with several platforms, and AArch64 under QEMU.

#include "emit/emit.h"
#include "emit/sections.h"
#include "support/random.h"
#include "support/text.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

const std::string mixed_text = R"(
Config Prefix=Net
Input ToTensor=x Channels=16 Height=8 Width=8
Conv FromTensor=x ToTensor=a ToChannels=16 FilterH=3 FilterW=3 PaddingH=1 PaddingW=1
Pooling FromTensor=a ToTensor=b Kind=Max2x2Stride2
QuantizedLinear FromTensor=b ToTensor=c ToChannels=32 Format=Q3_K Activations=Float
QuantizedLinear FromTensor=c ToTensor=y ToChannels=21 Format=Q8_0 Activations=Float
Output FromTensor=y
)";

const std::string arm_gcc = "aarch64-linux-gnu-gcc";

Toolchain on_arm(const std::string &cpu, const Toolchain &like = {})
{
    return {arm_gcc, like.flags + std::vector<std::string>{"-static"}, false, {"qemu-aarch64", "-cpu", cpu}};
}

/// The platform that the network takes under this emulator, or else its message.
std::string platform_taken(const Network &network, std::vector<std::string> emulator)
{
    Random random(1);
    emulator.push_back(network.link(programs / "load.c"));
    emulator.push_back(
        network.folder.write("params", random_params(network.plan.graph, network.plan.interface, random)));
    const Finished finished = run(emulator);
    return finished.status == 0 ? finished.out : finished.err;
}

TEST_CASE("a section's file-scope names get a suffix, and its macros end with it")
{
    const std::string section = keep_apart(R"(#include <math.h>
#define ID(name) name##_id,
enum { A = CACHE_LINE, ID(q) B };
typedef struct tag { int member; } type, (*pointer)(int parameter);
typedef float vector __attribute__((vector_size(16)));
static const step table[] = {{.run = outer}}, *other = NULL; /* comment; */
INLINE range function(int x) { int local = q_id; return sqrtf("}"[0]); }
)",
                                           "_s");
    std::string renamed;
    for (const std::string_view line : split(section, '\n'))
        if (line.ends_with("_s"))
            renamed += line.substr(line.rfind(' '));
    CHECK(renamed == " A_s B_s function_s other_s pointer_s q_id_s table_s tag_s type_s vector_s");
    CHECK(section.starts_with("#include <math.h>\n"));
    CHECK(section.contains("#undef ID\n"));
}

TEST_CASE("a list of platforms is checked")
{
    const auto names = [](const char *list) { return target_names(plan_for(mixed_text, list)); };
    CHECK(names("avx2,avx2,neon") == std::vector<std::string>{"avx2", "neondot", "neon"});
    CHECK(target_names(plan_for(slurp(root / "graphs/Edges.graph"), "neon")).size() == 1);
    CHECK(names("") == std::vector<std::string>{"avx512vnni", "avx512bw", "avx2"});
    CHECK(target_names(plan_for(slurp(root / "graphs/Edges.graph"))) == std::vector<std::string>{"avx512"});
    CHECK_THROWS_WITH(names("avx2,"), doctest::Contains("empty entry"));
    CHECK_THROWS_WITH(names("avx2,portabel"), doctest::Contains("did you mean portable?"));
    CHECK_THROWS_WITH(names("avx2,avx512"), doctest::Contains("avx512 would never run"));
    CHECK_THROWS_WITH(names("portable,neon"), doctest::Contains("would never run"));
}

TEST_CASE("one file serves every CPU")
{
    const std::string all = "avx512vnni,avx512bw,avx512,avx2,neon,portable";
    check_against_reference(mixed_text, all, {clang, {"-O0"}});
    check_against_reference(mixed_text, all, tcc);
#if defined(__x86_64__)
    if (!have_tools({"qemu-x86_64"}))
        return;
    const Network network(mixed_text, all,
                          {"gcc", unoptimized.flags, false, {"qemu-x86_64", "-cpu", "Nehalem"}});
    CHECK(platform_taken(network, {"qemu-x86_64", "-cpu", "Haswell"}) == "avx2");
    CHECK(platform_taken(network, {"qemu-x86_64", "-cpu", "Nehalem"}) == "portable");
    if (network.plan.target.runs_here())
        CHECK(platform_taken(network, {}) == "avx512vnni");

    Random random(1);
    const Plan &plan = network.plan;
    const std::string params = random_params(plan.graph, plan.interface, random);
    const Tensors inputs = random_inputs(plan.graph, random, 1);
    check_close(network.run(params, inputs), evaluate({plan.graph, plan.interface, params}, inputs, 1));
#endif
}

TEST_CASE("neon takes sdot where the CPU has it")
{
    if (!have_tools({arm_gcc, "qemu-aarch64"}))
        return;
    const Network both(mixed_text, "avx2,neon", on_arm("max", unoptimized));
    CHECK(platform_taken(both, {"qemu-aarch64", "-cpu", "cortex-a76"}) == "neondot");
    CHECK(platform_taken(both, {"qemu-aarch64", "-cpu", "cortex-a53"}) == "neon");
    CHECK(platform_taken(Network(mixed_text, "neondot", on_arm("max", unoptimized)),
                         {"qemu-aarch64", "-cpu", "cortex-a72"}) ==
          "NetNetLoad: this CPU lacks the sdot instruction");
    check_against_reference(
        mixed_text, "neon",
        {clang,
         {"--target=aarch64-linux-gnu", thorough() ? "-O2" : "-O0", "-static", "-Qunused-arguments"},
         false,
         on_arm("cortex-a76").launcher});
}

/// Those that together use every part of the vector layer, or all in a thorough run.
std::vector<fs::path> arm_cases(const std::string &kind, const std::vector<std::string> &chosen)
{
    std::vector<fs::path> cases = cases_in(root / "tests/vectors" / kind);
    if (!thorough())
        std::erase_if(cases, [&](const fs::path &path) {
            return !std::ranges::contains(chosen, path.filename().string());
        });
    REQUIRE(cases.size() >= chosen.size());
    return cases;
}

TEST_CASE("float vectors on neon")
{
    if (!have_tools({arm_gcc, "qemu-aarch64"}))
        return;
    for (const fs::path &folder :
         arm_cases("float", {"conv_grouped", "example30", "pool3x3", "resnet_tiny", "softmax"})) {
        CAPTURE(folder);
        const Network network(slurp(folder / "case.graph"), "neon", on_arm("cortex-a53"));
        Tensors inputs;
        Tensors outputs;
        for (const NodeId id : network.plan.interface.arguments) {
            const Node &node = network.plan.graph[id];
            (node.is_output ? outputs : inputs)[node.name] = to_floats(slurp(folder / (node.name + ".f32")));
        }
        check_close(network.run(slurp(folder / "params.bin"), inputs), outputs);
    }
}

TEST_CASE("quantized vectors on neon, with sdot and without")
{
    if (!have_tools({arm_gcc, "qemu-aarch64"}))
        return;
    for (const fs::path &folder : arm_cases("quantized", {"iq3_k_r4", "q8_0", "quip_e8p"})) {
        CAPTURE(folder);
        const std::string params = slurp(folder / "params.bin");
        Network network(slurp(folder / "case.graph"), "neon", on_arm("max"));
        for (const char *cpu : {"cortex-a76", "cortex-a53"})
            for (const size_t rows : {1, 5}) {
                INFO(cpu, " ", rows);
                const auto first_rows = [&](const char *file) {
                    const std::string bytes = slurp(folder / file);
                    return to_floats(bytes.substr(0, bytes.size() / 5 * rows));
                };
                network.launcher = on_arm(cpu).launcher;
                check_close(network.run(params, {{"x", first_rows("x.f32")}}, static_cast<Int>(rows)),
                            {{"y", first_rows("y.f32")}}, 2e-2);
            }
    }
}

} // namespace
} // namespace ingot::test
