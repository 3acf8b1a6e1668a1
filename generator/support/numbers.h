#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace ingot {

/// Every size, offset and count in the generator.
using Int = std::int64_t;

constexpr Int kib = 1024;
constexpr Int mib = 1024 * kib;
constexpr Int float_bytes = 4;
constexpr Int cache_line_floats = 16;

constexpr Int ceil_div(Int a, Int b) { return (a + b - 1) / b; }
constexpr Int round_up(Int a, Int b) { return ceil_div(a, b) * b; }

/// The piece size that cuts `total` as evenly as possible into the fewest pieces of at most `most`.
constexpr Int even_piece(Int total, Int most) { return ceil_div(total, ceil_div(total, most)); }

/// The product of non-negative numbers. It saturates, so that a limit can be checked afterwards.
inline Int product(const std::vector<Int> &factors)
{
    Int result = 1;
    for (const Int factor : factors)
        if (__builtin_mul_overflow(result, factor, &result))
            return std::numeric_limits<Int>::max();
    return result;
}

/// 0, 1, ..., count - 1
inline std::vector<Int> count_up(Int count)
{
    std::vector<Int> numbers(count);
    std::ranges::iota(numbers, 0);
    return numbers;
}

/// For the cost models, which work in floating point.
constexpr double real(Int n) { return static_cast<double>(n); }

} // namespace ingot
