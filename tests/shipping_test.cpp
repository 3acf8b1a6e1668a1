// The CMake package and the examples, used as from outside the checkout.

#include "support/network.h"
#include "support/text.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

/// A user's project with a graph and a model. Its path has a space.
class Consumer {
public:
    Consumer()
    {
        fs::copy(programs / "consumer", source);
        write_graph("0.5");
        write_model(3);
    }

    void write_graph(const std::string &slope) const
    {
        write_file(source / "first.graph",
                   "# Prefix=Not\nConfig\n  Prefix = First\nInput ToTensor=x Channels=1 Output FromTensor=y\n"
                   "Activation FromTensor=x ToTensor=y Kind=ReLU Param=" +
                       slope + "\n");
    }

    /// An ONNX file of y = Gemm(x, w, b), where w is 1 and b is `bias`.
    void write_model(float bias) const
    {
        // A protobuf field of fewer than 128 bytes, and one that is a small number.
        const auto bytes = [](int number, const std::string &value) {
            return std::string{static_cast<char>(8 * number + 2), static_cast<char>(value.size())} + value;
        };
        const auto small = [](int number, char value) {
            return std::string{static_cast<char>(8 * number), value};
        };
        const auto weight = [&](const char *name, float value) {
            return bytes(5, small(1, 1) + small(1, 1) + small(2, 1) + bytes(8, name) +
                                bytes(9, to_bytes(std::vector{value})));
        };
        const std::string type =
            bytes(2, bytes(1, small(1, 1) + bytes(2, bytes(1, small(1, 1)) + bytes(1, small(1, 1)))));
        const std::string node =
            bytes(1, "x") + bytes(1, "w") + bytes(1, "b") + bytes(2, "y") + bytes(4, "Gemm");
        const std::string graph = bytes(1, node) + weight("w", 1) + weight("b", bias) +
                                  bytes(11, bytes(1, "x") + type) + bytes(12, bytes(1, "y") + type);
        write_file(source / "second.onnx", small(1, 8) + bytes(7, graph) + bytes(8, small(2, 13)));
    }

    Finished configure(std::vector<std::string> options) const
    {
        options.insert(options.begin(), {INGOT_CMAKE, "-S", source, "-B", build, "-DMODEL_FILE=second.onnx"});
        return run(options);
    }

    std::string build_and_run() const
    {
        must_run({INGOT_CMAKE, "--build", build});
        return must_run({build / "app"});
    }

    TemporaryFolder folder;
    fs::path source = folder / "my app";
    fs::path build = folder / "my build";
};

TEST_CASE("find_package builds two networks into one program, and again when their sources change")
{
    const Consumer app;
    must_run({INGOT_CMAKE, "--install", INGOT_BUILD, "--prefix", app.folder / "installed"});
    fs::rename(app.folder / "installed", app.folder / "moved");
    const Finished configured = app.configure({"-DCMAKE_PREFIX_PATH=" + app.folder / "moved"});
    REQUIRE_MESSAGE(configured.status == 0, configured.err);
    CHECK(app.build_and_run() == "-1 3\n");
    CHECK(!must_run({INGOT_CMAKE, "--build", app.build}).contains("with ingot"));
    app.write_graph("2");
    app.write_model(7);
    CHECK(app.build_and_run() == "-4 7\n");

    fs::remove(app.source / "first.graph");
    CHECK(app.configure({}).err.contains("ingot_add_network(first)"));
}

TEST_CASE("FetchContent with a host ingot builds none of its own")
{
    if (!have_tools({"git"}))
        return;
    const Consumer app;
    const fs::path clone = app.folder / "ingot";
    fs::create_directory(clone);
    for (const char *part : {"CMakeLists.txt", "cmake"})
        fs::copy(root / part, clone / part);
    must_run({"git", "init", "--initial-branch=main", clone});
    must_run({"git", "-C", clone, "add", "."});
    must_run({"git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit",
              "--no-gpg-sign", "--message=Test"});
    const std::string url = "-DINGOT_URL=file://" + clone.string();

    CHECK(app.configure({url, "-DCMAKE_SYSTEM_NAME=Linux"}).err.contains("INGOT_HOST_PROGRAM"));
    const Finished configured = app.configure({url, "-DINGOT_HOST_PROGRAM=" INGOT_PROGRAM});
    REQUIRE_MESSAGE(configured.status == 0, configured.err);
    CHECK(app.build_and_run() == "-1 3\n");
}

TEST_CASE("CPack makes an archive and a Debian package")
{
    if (!have_tools({"dpkg-shlibdeps", "file"}))
        return;
    const TemporaryFolder folder;
    must_run({INGOT_CPACK, "--config", fs::path(INGOT_BUILD) / "CPackConfig.cmake", "-B", folder.path});
    int packages = 0;
    for (const fs::path &path : cases_in(folder.path)) {
        if (fs::is_directory(path))
            continue;
        const bool debian = path.extension() == ".deb";
        const std::string files = must_run({debian ? "dpkg-deb" : "tar", debian ? "-c" : "-tf", path});
        CHECK(files.contains("/bin/ingot\n"));
        CHECK(files.contains("/share/cmake/ingot/ingot-config.cmake\n"));
        if (debian)
            CHECK(must_run({"dpkg-deb", "--field", path, "Depends"}).contains("libfmt"));
        packages++;
    }
    CHECK(packages == 2);
}

TEST_CASE("the server example answers alike with one Engine and with four")
{
    const TemporaryFolder folder;
    must_run({INGOT_PROGRAM, "random-params", root / "examples/server/Scorer.graph", folder / "params"});
    const std::string requests = slurp(root / "examples/server/server.cpp");
    const auto answers = [&](const char *workers) {
        const Finished served =
            run({INGOT_BUILD "/examples/server/server", folder / "params", workers}, requests);
        CHECK(served.status == 0);
        const std::vector<std::string_view> lines = split(served.out, '\n');
        return std::set<std::string>(lines.begin(), lines.end());
    };
    const std::set<std::string> alone = answers("1");
    CHECK(alone.size() == split(requests, '\n').size());
    CHECK(answers("4") == alone);
}

TEST_CASE("the quantized MLP example agrees with float arithmetic")
{
    CHECK(must_run({INGOT_BUILD "/examples/mlp/mlp"}).contains("relative error 0.0"));
}

TEST_CASE("the Python example calls a shared library")
{
    if (!have_tools({"python3"}))
        return;
    const Network network(slurp(root / "graphs/Edges.graph"), "native", {"gcc", {"-O1", "-fPIC"}});
    const std::string library = network.folder / "libedges.so";
    must_run({"gcc", "-shared", network.folder / "network.o", "-o", library, "-pthread", "-lm"});
    CHECK(must_run({"python3", root / "examples/python/edges.py", library}) ==
          "striped columns: vertical\nstriped rows: horizontal\n");
}

} // namespace
} // namespace ingot::test
