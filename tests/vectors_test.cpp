// The stored cases in tests/vectors/.

#include "support/network.h"

#include <doctest/doctest.h>
#include <ranges>

namespace ingot::test {
namespace {

Tensors stored_tensors(const fs::path &folder, const Plan &plan, bool outputs)
{
    Tensors tensors;
    for (const NodeId id : plan.interface.arguments)
        if (const Node &node = plan.graph[id]; node.is_output == outputs)
            tensors[node.name] = to_floats(slurp(folder / (node.name + ".f32")));
    return tensors;
}

void check_float_vectors(const std::string &platform)
{
    // These are many builds, and the random graphs are optimized on each platform.
    const Toolchain toolchain = thorough() ? optimized : platform == "portable" ? tcc : unoptimized;
    for (const auto &[index, folder] : std::views::enumerate(cases_in(root / "tests/vectors/float"))) {
        if (platform != "portable" && !sampled_on(platform, index))
            continue;
        CAPTURE(folder);
        const Network network(slurp(folder / "case.graph"), platform, toolchain);
        const std::string params = slurp(folder / "params.bin");
        REQUIRE(std::ssize(params) == network.plan.interface.params_bytes);
        check_close(network.run(params, stored_tensors(folder, network.plan, false)),
                    stored_tensors(folder, network.plan, true));
    }
}

PLATFORM_TEST("float vectors", check_float_vectors)

TEST_CASE("the reference evaluator agrees with the float vectors")
{
    for (const fs::path &folder : cases_in(root / "tests/vectors/float")) {
        CAPTURE(folder);
        const Plan plan = plan_for(slurp(folder / "case.graph"));
        check_close(evaluate({plan.graph, plan.interface, slurp(folder / "params.bin")},
                             stored_tensors(folder, plan, false)),
                    stored_tensors(folder, plan, true), 2e-7);
    }
}

TEST_CASE("rejected graphs get one located message and write nothing")
{
    for (const fs::path &graph : cases_in(root / "tests/vectors/rejected")) {
        const TemporaryFolder folder;
        folder.write("Case.c", "earlier");
        const Finished finished = run({INGOT_PROGRAM, "compile", graph, folder.path});
        INFO(finished.err);
        CHECK(finished.status == 1);
        CHECK(finished.out.empty());
        CHECK(finished.err.starts_with(graph.string() + ":"));
        CHECK(std::ranges::count(finished.err, '\n') == 3);
        CHECK(cases_in(folder.path).size() == 1);
        CHECK(slurp(folder / "Case.c") == "earlier");
    }
}

} // namespace
} // namespace ingot::test
