#include "support/system.h"

#include <algorithm>
#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

namespace ingot::test {

TemporaryFolder::TemporaryFolder()
{
    std::string name = fs::temp_directory_path() / "ingot-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    if (setting("INGOT_KEEP_FILES", 0) == 0)
        fs::remove_all(path, ignored);
}

std::string TemporaryFolder::write(const std::string &name, const std::string &contents) const
{
    write_files(path, {{name, contents}});
    return *this / name;
}

Finished run(const std::vector<std::string> &command, const std::string &input)
{
    const TemporaryFolder folder;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, folder.write("in", input).c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, folder.write("out", "").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, 2, folder.write("err", "").c_str(), O_WRONLY, 0);
    std::vector<char *> arguments;
    for (const std::string &word : command)
        arguments.push_back(const_cast<char *>(word.c_str()));
    arguments.push_back(nullptr);

    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    REQUIRE_MESSAGE(error == 0, "cannot start ", command[0]);
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), slurp(folder / "out"),
            slurp(folder / "err")};
}

std::string must_run(const std::vector<std::string> &command)
{
    const Finished finished = run(command);
    REQUIRE_MESSAGE(finished.status == 0,
                    fmt::format("{}\n{}{}", fmt::join(command, " "), finished.out, finished.err));
    return finished.out;
}

std::string slurp(const fs::path &path) { return read_file(path, 4096 * mib); }

std::vector<fs::path> cases_in(const fs::path &folder)
{
    std::vector<fs::path> paths;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder))
        if (entry.path().filename() != "README.md")
            paths.push_back(entry.path());
    std::ranges::sort(paths);
    REQUIRE(!paths.empty());
    return paths;
}

Int setting(const char *name, Int fallback)
{
    const char *text = std::getenv(name);
    return text == nullptr ? fallback : std::stoll(text);
}

} // namespace ingot::test
