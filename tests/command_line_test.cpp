#include "support/system.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

namespace ingot::test {
namespace {

const std::string edges = root / "graphs/Edges.graph";

void check_refused(std::vector<std::string> arguments, const std::string &cause)
{
    arguments.insert(arguments.begin(), INGOT_PROGRAM);
    const Finished finished = run(arguments);
    CHECK(finished.status == 1);
    CHECK_MESSAGE(finished.err.contains(cause), finished.err);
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

TEST_CASE("no command replaces what it reads, a link or a device")
{
    const TemporaryFolder folder;
    const std::string graph =
        folder.write("N.graph", "Config Prefix=N Input ToTensor=x Channels=64\n"
                                "FullyConnected FromTensor=x ToTensor=y ToChannels=32 Output FromTensor=y");
    fs::create_symlink(folder.write("N.params", ""), folder / "link");
    must_run({INGOT_PROGRAM, "random-params", graph, folder / "link"});
    CHECK(fs::is_symlink(folder / "link"));
    CHECK(must_run({INGOT_PROGRAM, "random-params", graph, "/dev/stdout"}) == slurp(folder / "N.params"));
    check_refused({"quantize", graph, folder.path, "--params", folder / "N.params", "--format", "Q4_0"},
                  "would replace");
    check_refused({"random-params", graph, graph}, "would replace");
    CHECK(fs::file_size(folder / "N.params") == 4 * 65 * 32);
    check_refused({"compile", folder.write("features.onnx", ""), folder.path}, "--prefix");
}

TEST_CASE("input past a limit is refused within a second and 400 MB")
{
    const TemporaryFolder folder;
    const std::string start = "Config Prefix=P Input ToTensor=t0 Shape=3x9x9\n";
    std::string chain = start;
    for (Int i = 0; i < 200'000; i++)
        chain += fmt::format("Scale FromTensor=t{} ToTensor=t{}\n", i, i + 1);
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"/dev/zero", "limit of 64 MiB"},
        {folder.write("long", chain), "100000"},
        {folder.write(
             "wide", start + "Resize FromTensor=t0 ToTensor=y Height=9 Width=2000000000 Output FromTensor=y"),
         "1048576"},
        {folder.write(
             "faint",
             start +
                 "Resize FromTensor=t0 ToTensor=y Height=1 Width=9 ScaleH=1e-30 Mode=Linear Output FromTensor=y"),
         "does not give 1"},
        {folder.write("large",
                      start + "Expand FromTensor=t0 ToTensor=y Shape=99999x99999x3x9x9 Output FromTensor=y"),
         "2^36"}};
    for (const auto &[path, limit] : cases) {
        const Finished finished = run({"sh", "-c", "ulimit -v 400000; ulimit -t 1; exec \"$@\"", "sh",
                                       INGOT_PROGRAM, "compile", path, folder / "out"});
        CHECK(finished.status == 1);
        CHECK_MESSAGE(finished.err.contains(limit), finished.err);
    }
}

TEST_CASE("version prints the version") { CHECK(must_run({INGOT_PROGRAM, "version"}) == INGOT_VERSION "\n"); }

} // namespace
} // namespace ingot::test
