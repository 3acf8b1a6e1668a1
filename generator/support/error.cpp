#include "support/error.h"

#include "support/text.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <numeric>

namespace ingot {
namespace {

constexpr size_t longest_quotation = 60;

size_t edit_distance(std::string_view a, std::string_view b)
{
    std::vector<size_t> row(b.size() + 1);
    std::ranges::iota(row, 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); j++) {
            const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

std::string in_quotes(std::string_view text)
{
    return fmt::format("'{}{}'", printable(text.substr(0, longest_quotation)),
                       text.size() > longest_quotation ? "..." : "");
}

std::string suggestion(std::string_view word, const std::vector<std::string> &known)
{
    const std::string wanted = lower_case(word.substr(0, longest_quotation));
    std::string best;
    size_t best_distance = 1 + (wanted.size() + 1) / 3;
    for (const std::string &candidate : known) {
        const size_t distance = edit_distance(wanted, lower_case(candidate));
        if (distance < best_distance) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best.empty() ? "" : fmt::format("; did you mean {}?", printable(best));
}

std::string suggestion_or_list(std::string_view word, const std::vector<std::string> &known)
{
    const std::string close = suggestion(word, known);
    return close.empty() ? printable(fmt::format("; the choices are {}", fmt::join(known, ", "))) : close;
}

} // namespace ingot
