#pragma once

#include <utility>
#include <variant>

namespace ingot {

template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};

/// Calls the case that takes the variant's current alternative.
template <class Variant, class... Cases>
decltype(auto) match(Variant &&value, Cases... cases)
{
    return std::visit(Overloaded<Cases...>{cases...}, std::forward<Variant>(value));
}

} // namespace ingot
