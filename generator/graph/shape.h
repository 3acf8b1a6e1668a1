#pragma once

#include "support/numbers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <optional>
#include <string>

namespace ingot {

/// The sizes of one image of a tensor, slowest axis first. Axis 0 holds the channels, and a
/// position on the other axes is a pixel. The batch is an axis before all of these, sized at run time.
struct Shape {
    std::vector<Int> sizes;

    Int rank() const { return std::ssize(sizes); }
    Int elements() const { return product(sizes); }
    Int channels() const { return sizes.front(); }
    Int pixels() const { return elements() / channels(); }
    Int width() const { return rank() > 1 ? sizes.back() : 1; }
    Int height() const { return pixels() / width(); }
    std::string text() const { return fmt::format("{}", fmt::join(sizes, "x")); }

    bool operator==(const Shape &) const = default;
};

/// The sizes to which NumPy would stretch both, if it can.
inline std::optional<std::vector<Int>> broadcast(std::vector<Int> a, std::vector<Int> b)
{
    if (a.size() < b.size())
        std::swap(a, b);
    for (size_t i = a.size() - b.size(), j = 0; i < a.size(); i++, j++) {
        if (a[i] != b[j] && a[i] != 1 && b[j] != 1)
            return std::nullopt;
        a[i] = a[i] == 1 ? b[j] : a[i];
    }
    return a;
}

} // namespace ingot
