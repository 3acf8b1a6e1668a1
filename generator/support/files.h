#pragma once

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

} // namespace ingot
