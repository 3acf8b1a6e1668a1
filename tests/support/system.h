#pragma once

#include "host/process.h"
#include "support/bytes.h"
#include "support/files.h"

namespace ingot::test {

namespace fs = std::filesystem;

/// Joins the words of commands.
inline std::vector<std::string> operator+(std::vector<std::string> a, const std::vector<std::string> &b)
{
    a.append_range(b);
    return a;
}

inline const fs::path root = INGOT_ROOT, programs = root / "tests/programs";

/// Runs a program. It throws unless that exits with 0. Returns its standard output.
std::string must_run(const std::vector<std::string> &command);

std::string slurp(const fs::path &path);

/// The entries of a folder, sorted, but for its README.
std::vector<fs::path> cases_in(const fs::path &folder);

/// A whole number from the environment.
Int setting(const char *name, Int fallback);

} // namespace ingot::test
