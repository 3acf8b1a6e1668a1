#include "support/columns.h"

#include <algorithm>

namespace ingot {

std::string in_columns(const std::vector<std::vector<std::string>> &rows, std::string_view sides)
{
    std::vector<size_t> widths(sides.size());
    for (const auto &row : rows)
        for (size_t i = 0; i < row.size(); i++)
            widths[i] = std::max(widths[i], row[i].size());
    std::string text;
    for (const auto &row : rows) {
        std::string line;
        for (size_t i = 0; i < row.size(); i++) {
            const std::string padding(widths[i] - row[i].size(), ' ');
            line += (sides[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

} // namespace ingot
