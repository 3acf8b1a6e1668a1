#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

/// A new folder inside `parent`, for its owner alone, that is removed with this object.
class TemporaryFolder {
public:
    explicit TemporaryFolder(const std::filesystem::path &parent = std::filesystem::temp_directory_path());
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder();

    std::string operator/(const std::string &name) const { return path / name; }

    /// Returns the file's path.
    std::string write(const std::string &name, const std::string &contents) const;

    std::filesystem::path path;
};

struct Finished {
    int status = 0;
    std::string out, err;
};

/// Runs a program, with no shell.
Finished run(const std::vector<std::string> &command, const std::string &input = "");

} // namespace ingot
