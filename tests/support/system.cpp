#include "support/system.h"

#include <algorithm>
#include <doctest/doctest.h>
#include <fmt/ranges.h>

namespace ingot::test {

std::string must_run(const std::vector<std::string> &command)
{
    const Finished finished = run(command);
    if (finished.status != 0)
        throw std::runtime_error(fmt::format("{} ended with {}\n{}{}", fmt::join(command, " "),
                                             finished.status, finished.out, finished.err));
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
