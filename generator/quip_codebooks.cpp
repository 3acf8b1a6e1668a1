#include "quip_codebooks.h"

#include "support/bytes.h"
#include "support/text.h"

#include <numeric>

namespace ingot {
namespace {

/// Each word is a row, and each digit a magnitude in halves.
constexpr std::string_view d4_magnitudes =
    "1111 3333 1133 3311 1313 3131 1331 3113 3111 1311 1131 1113 1333 3133 3313 3331 "
    "5111 1511 1151 1115 3511 5311 5131 5113 3151 1351 1531 1513 3115 1315 1135 1153";

/// The rows of squared length 12 that fill E8P's table, after all 227 of squared length up to 10.
constexpr std::string_view e8p_longer_rows =
    "31113333 11313333 13113333 11133333 33313131 33313311 33311331 33313113 33311133 33311313 "
    "31333131 31333311 31331331 31333113 31331133 31331313 33133131 33133311 33131331 33133113 "
    "33131133 13331313 13333131 13333311 13331331 13333113 13331133 13131333 31313331";

/// Gives the last coordinate the sign that makes the sum even. The row is in halves.
std::vector<int> with_even_sum(std::vector<int> row)
{
    if (std::reduce(row.begin(), row.end()) % 4 != 0)
        row.back() = -row.back();
    return row;
}

std::vector<std::vector<int>> rows_of(std::string_view words)
{
    std::vector<std::vector<int>> rows;
    for (const std::string_view word : split(words, ' ')) {
        rows.emplace_back();
        for (const char digit : word)
            rows.back().push_back(digit - '0');
    }
    return rows;
}

/// In lexical order of the weights, which is not the order of a row's bytes.
std::vector<std::vector<int>> e8p_short_rows()
{
    constexpr int three_to_the_eighth = 6561;
    std::vector<std::vector<int>> rows;
    for (int number = 0; number < three_to_the_eighth; number++) {
        std::vector<int> row(8);
        int digits = number;
        for (const int byte : {7, 5, 6, 4, 3, 1, 2, 0}) {
            row[byte] = 1 + 2 * (digits % 3);
            digits /= 3;
        }
        if (std::inner_product(row.begin(), row.end(), row.begin(), 0) <= 4 * 10)
            rows.push_back(row);
    }
    return rows;
}

} // namespace

std::string d4_codebook()
{
    std::vector<uint16_t> halves;
    for (int signs = 0; signs < 8; signs++) {
        const int all = signs / 4 != 0 ? -1 : 1, second = signs / 2 % 2 != 0 ? -1 : 1,
                  third = signs % 2 != 0 ? -1 : 1;
        for (const std::vector<int> &row : rows_of(d4_magnitudes))
            for (const int value : with_even_sum({row[0], row[1] * second, row[2] * third, row[3]}))
                halves.push_back(float_to_half(static_cast<float>(all * value) / 2));
    }
    return to_bytes(halves);
}

std::string e8p_codebook()
{
    std::string quarters;
    for (const auto &rows : {e8p_short_rows(), rows_of(e8p_longer_rows)})
        for (const std::vector<int> &row : rows)
            for (const int value : with_even_sum(row))
                quarters += static_cast<char>(2 * value);
    return quarters;
}

} // namespace ingot
