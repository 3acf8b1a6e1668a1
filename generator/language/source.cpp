#include "language/source.h"

#include "graph/limits.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

namespace ingot {

Source read_source(const std::string &path)
{
    return {path == "-" ? "<stdin>" : path, decode_text(read_file(path, limits::graph_bytes))};
}

std::string diagnostic(const Source &source, const UserError &error)
{
    if (error.where.line == 0)
        return fmt::format("ingot: error: {}\n", error.what());
    std::string message = fmt::format("{}:{}:{}: error: {}\n", printable(source.path), error.where.line,
                                      error.where.column, error.what());
    const std::vector<std::string_view> lines = split(source.text, '\n');
    if (error.where.line > std::ssize(lines))
        return message;

    constexpr int context = 100; // columns on either side of the caret
    const int first = std::max(0, error.where.column - 1 - context);
    const int caret = error.where.column - 1 - first;
    std::string shown(lines[error.where.line - 1].substr(first, caret + context));
    std::ranges::replace(shown, '\t', ' ');
    return message + fmt::format("{}\n{:>{}}\n", printable(shown), "^", caret + 1);
}

} // namespace ingot
