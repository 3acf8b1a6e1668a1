#pragma once

#include <fmt/format.h>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// A place in a graph's text, counted from 1. Line 0 means nowhere in particular.
struct Location {
    int line = 0;
    int column = 0;
};

/// Something that the user can mend. A broken invariant is a std::logic_error instead.
class UserError : public std::runtime_error {
public:
    explicit UserError(const std::string &message, Location where = {})
        : std::runtime_error(message), where(where)
    {
    }

    Location where;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args)
{
    throw UserError(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_at(Location where, fmt::format_string<Args...> format, Args &&...args)
{
    throw UserError(fmt::format(format, std::forward<Args>(args)...), where);
}

/// `what` names the pass and the invariant.
inline void ensure(bool invariant, const char *what)
{
    if (!invariant)
        throw std::logic_error(what);
}

/// The user's text in quotes, shortened, and safe to print on a terminal.
std::string in_quotes(std::string_view text);

/// "; did you mean X?" if one of `known` is close to `word`, and otherwise nothing.
std::string suggestion(std::string_view word, const std::vector<std::string> &known);

/// A suggestion if there is one, and otherwise the whole list.
std::string suggestion_or_list(std::string_view word, const std::vector<std::string> &known);

} // namespace ingot
