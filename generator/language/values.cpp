#include "language/syntax.h"

#include "graph/limits.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ingot {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_name(std::string_view text)
{
    return !is_digit(text.front()) && std::ranges::all_of(lower_case(text), [](char letter) {
        return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z');
    });
}

/// Reads a number from the front of `text`, and leaves the rest there.
template <class Number>
bool take_number(std::string_view &text, Number &number)
{
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc();
}

bool parse_real(std::string_view text, float &number)
{
    // A number too small for a float rounds to zero, which from_chars would call out of range.
    std::string_view again = text;
    double wide = 0;
    if (!take_number(text, wide) || !text.empty() || !std::isfinite(wide))
        return false;
    number = 0;
    return take_number(again, number) || std::abs(wide) < 1;
}

bool parse_bytes(std::string_view text, Int &bytes)
{
    static const std::map<std::string, Int> units = {{"", 1},    {"k", kib},  {"kb", kib}, {"kib", kib},
                                                     {"m", mib}, {"mb", mib}, {"mib", mib}};
    if (!take_number(text, bytes) || bytes < 0)
        return false;
    const auto unit = units.find(lower_case(text));
    if (unit == units.end())
        return false;
    bytes = product({bytes, unit->second});
    return true;
}

bool parse_list(std::string_view text, const KeySyntax &key, std::vector<Int> &list)
{
    for (Int item = 0; take_number(text, item) && item >= key.least && item <= key.most;
         text.remove_prefix(1)) {
        list.push_back(item);
        if (!text.starts_with('x') && !text.starts_with(','))
            return text.empty() && std::ssize(list) <= limits::rank;
    }
    return false;
}

bool parse_into(Statement::Value &value, const KeySyntax &key, std::string_view text)
{
    switch (key.type) {
    case ValueType::Name:
    case ValueType::Tensor:
        return is_name(text);
    case ValueType::Integer:
        return take_number(text, value.integer) && text.empty() && value.integer >= key.least &&
               value.integer <= key.most;
    case ValueType::Real:
        return parse_real(text, value.real);
    case ValueType::Bytes:
        return parse_bytes(text, value.integer);
    case ValueType::List:
        return parse_list(text, key, value.list);
    case ValueType::Choice:
        value.integer = std::ranges::find(key.choices, text) - key.choices.begin();
        return value.integer < std::ssize(key.choices);
    }
    return false;
}

} // namespace

std::string describe_values(const KeySyntax &key)
{
    switch (key.type) {
    case ValueType::Name:
    case ValueType::Tensor:
        return "a name";
    case ValueType::Integer:
        return fmt::format("a whole number from {} to {}", key.least, key.most);
    case ValueType::Real:
        return "a real number";
    case ValueType::Bytes:
        return "a size such as 32KiB";
    case ValueType::List:
        return fmt::format("up to {} whole numbers, such as {}", limits::rank,
                           key.least == 0 ? "2,0,1" : "3x8x8");
    case ValueType::Choice:
        return fmt::format("one of {}", fmt::join(key.choices, ", "));
    }
    return "";
}

Statement::Value parse_value(const KeySyntax &key, std::string_view text, Location where)
{
    Statement::Value value{.text = std::string(text), .where = where};
    if (parse_into(value, key, text))
        return value;
    const char *detail = key.type == ValueType::Name || key.type == ValueType::Tensor
                             ? " of ASCII letters, digits and _ that does not begin with a digit"
                         : key.type == ValueType::Real ? " such as 0.5 or 1e-5, within the range of float32"
                                                       : "";
    fail_at(where, "{} must be {}{}, not {}{}", key.name, describe_values(key), detail, in_quotes(text),
            suggestion(text, key.choices));
}

} // namespace ingot
