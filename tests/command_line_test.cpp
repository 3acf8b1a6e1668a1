#include "support/system.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

const std::string edges = root / "graphs/Edges.graph";

void check_refused(std::vector<std::string> arguments, const std::string &cause)
{
    arguments.insert(arguments.begin(), INGOT_PROGRAM);
    const Finished finished = run(arguments);
    CHECK(finished.status == 1);
    CHECK_MESSAGE(finished.err.find(cause) != std::string::npos, finished.err);
}

TEST_CASE("compile reads standard input and writes exactly two files")
{
    const TemporaryFolder folder;
    CHECK(run({INGOT_PROGRAM, "compile", "-", folder / "new é"}, slurp(edges)).status == 0);
    CHECK(cases_in(folder / "new é") ==
          std::vector<fs::path>{folder / "new é/Edges.c", folder / "new é/Edges.h"});
}

TEST_CASE("a bad command line exits with 1 and names the cause")
{
    const TemporaryFolder folder;
    check_refused({"compile", edges}, "DIR is required");
    check_refused({"compile", folder / "absent", folder.path}, "No such file");
    check_refused({"compile", folder.path, folder.path}, "has no .safetensors file");
    check_refused({"compile", edges, folder.write("file", "")}, "cannot create");
    check_refused({"compile", edges, folder.path, "--platform", "avx521"}, "did you mean avx512?");
    check_refused({"example", "resnet50"}, "did you mean ResNet50?");
}

TEST_CASE("a write that fails leaves the earlier files")
{
    const TemporaryFolder folder;
    folder.write("Edges.h", "earlier");
    // The limit on a file's size lets the header through, but not the source.
    CHECK(run({"sh", "-c", "ulimit -f 20; exec \"$@\"", "sh", INGOT_PROGRAM, "compile", edges, folder.path})
              .status == 1);
    CHECK(cases_in(folder.path).size() == 1);
    CHECK(slurp(folder / "Edges.h") == "earlier");
}

TEST_CASE("version prints the version") { CHECK(must_run({INGOT_PROGRAM, "version"}) == INGOT_VERSION "\n"); }

} // namespace
} // namespace ingot::test
