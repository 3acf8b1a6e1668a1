#pragma once

#include "support/numbers.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// ASCII only, whatever the locale.
std::string lower_case(std::string_view text);

/// With a question mark for each control character.
std::string printable(std::string_view text);

/// The pieces between separators. A separator at the very end starts no piece.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Nothing unless all the text is a decimal integer that fits.
std::optional<Int> whole_number(std::string_view text);

/// A text file's bytes as UTF-8, with no byte-order mark and with "\n" at the end of each line.
std::string decode_text(std::string bytes);

/// The `name` of each row of a table.
template <class Table>
std::vector<std::string> names_of(const Table &table)
{
    std::vector<std::string> names;
    for (const auto &row : table)
        names.emplace_back(row.name);
    return names;
}

/// The row of a table that has this `name`, or null.
template <class Table>
const typename Table::value_type *find_named(const Table &table, std::string_view name)
{
    for (const auto &row : table)
        if (row.name == name)
            return &row;
    return nullptr;
}

} // namespace ingot
