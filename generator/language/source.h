#pragma once

#include "support/error.h"

namespace ingot {

/// The text of a graph.
struct Source {
    std::string path;
    std::string text;
};

/// Reads a file, or standard input for "-".
Source read_source(const std::string &path);

/// "path:line:column: error: cause", then the line with a caret beneath.
std::string diagnostic(const Source &source, const UserError &error);

/// A UserError whose message is a whole diagnostic.
struct LocatedError : UserError {
    using UserError::UserError;
};

inline LocatedError located(const UserError &error, const Source &source)
{
    return LocatedError(diagnostic(source, error));
}

} // namespace ingot
