#pragma once

#include "support/error.h"
#include "support/numbers.h"

#include <filesystem>
#include <string>
#include <vector>

namespace ingot {

/// Reads a file, or standard input for "-". More than `most_bytes` is an error.
std::string read_file(const std::filesystem::path &path, Int most_bytes);

struct OutputFile {
    std::string name; ///< or a path
    std::string contents;
};

/// Writes files into a folder, which it creates if need be. None is replaced until all are whole.
void write_files(const std::filesystem::path &folder, const std::vector<OutputFile> &files);

void write_file(const std::filesystem::path &path, std::string contents);

[[noreturn]] void fail_in(const std::filesystem::path &path, const UserError &error);

/// Runs `work`, and puts the path before the message of any failure.
template <class Work>
auto in_file(const std::filesystem::path &path, Work work)
{
    try {
        return work();
    } catch (const UserError &error) {
        fail_in(path, error);
    }
}

} // namespace ingot
