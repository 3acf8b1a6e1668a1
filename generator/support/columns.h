#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Rows as lines, with their cells lined up. `sides` has '<' or '>' for each column.
std::string in_columns(const std::vector<std::vector<std::string>> &rows, std::string_view sides);

} // namespace ingot
