#pragma once

#include "support/bytes.h"
#include "support/files.h"

namespace ingot::test {

namespace fs = std::filesystem;

inline const fs::path root = INGOT_ROOT;

/// A new folder that is removed with this object.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder();

    std::string operator/(const std::string &name) const { return path / name; }

    /// Returns the file's path.
    std::string write(const std::string &name, const std::string &contents) const;

    fs::path path;
};

struct Finished {
    int status = 0;
    std::string out, err;
};

/// Runs a program, with no shell.
Finished run(const std::vector<std::string> &command, const std::string &input = "");

/// The same, but the test fails unless it exits with 0. Returns its standard output.
std::string must_run(const std::vector<std::string> &command);

std::string slurp(const fs::path &path);

/// The entries of a folder, sorted, but for its README.
std::vector<fs::path> cases_in(const fs::path &folder);

/// A whole number from the environment.
Int setting(const char *name, Int fallback);

} // namespace ingot::test
