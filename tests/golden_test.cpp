// Emitted files kept as text, so that a review shows what a change does to them.
// INGOT_UPDATE=1 rewrites them.

#include "emit/emit.h"
#include "support/network.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

void check_golden(const std::string &graph, const std::string &platform)
{
    for (const OutputFile &file : emit(plan_for(slurp(root / graph), platform))) {
        const fs::path folder = root / "tests/golden";
        const std::string name = file.name + ".txt";
        if (setting("INGOT_UPDATE", 0) != 0)
            write_files(folder, {{name, file.contents}});
        CHECK_MESSAGE((slurp(folder / name) == file.contents), name, " differs; INGOT_UPDATE=1 rewrites it");
    }
}

TEST_CASE("emitted files match the goldens")
{
    check_golden("graphs/Edges.graph", "avx2");
    check_golden("tests/vectors/float/example30/case.graph", "avx512");
}

} // namespace
} // namespace ingot::test
