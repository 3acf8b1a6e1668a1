#pragma once

#include "graph/limits.h"
#include "language/syntax.h"

/// What the tables of statements are made of.
namespace ingot::keys {

using Fallback = std::optional<std::string>;
inline const Fallback required = std::nullopt;
inline const Fallback optional = "";

inline KeySyntax whole(std::string name, std::string doc, Fallback fallback = required, Int least = 1,
                       Int most = limits::integer)
{
    return {std::move(name), ValueType::Integer, std::move(doc), std::move(fallback), least, most};
}

inline KeySyntax number(std::string name, std::string doc, Fallback fallback)
{
    return {std::move(name), ValueType::Real, std::move(doc), std::move(fallback)};
}

inline KeySyntax choice(std::string name, std::string doc, std::vector<std::string> choices,
                        Fallback fallback = required)
{
    return {std::move(name),   ValueType::Choice, std::move(doc), std::move(fallback), 0, 0,
            std::move(choices)};
}

/// Its integer is 1 for Yes.
inline KeySyntax flag(std::string name, std::string doc)
{
    return choice(std::move(name), std::move(doc), {"No", "Yes"}, "No");
}

inline KeySyntax list(std::string name, std::string doc, Fallback fallback = required, Int least = 1)
{
    return {std::move(name), ValueType::List, std::move(doc), std::move(fallback), least, limits::integer};
}

inline const KeySyntax from{"FromTensor", ValueType::Tensor, "The tensor to read."};
inline const KeySyntax from1{"FromTensor1", ValueType::Tensor, "The first tensor to read."};
inline const KeySyntax from2{"FromTensor2", ValueType::Tensor, "The second, which may be the same."};
inline const KeySyntax to{"ToTensor", ValueType::Name, "The tensor to write."};
inline const KeySyntax to_channels = whole("ToChannels", "The number of output channels, K.");

/// Refuses those of `names` that the statement gives, as they mean nothing with `setting`.
inline void forbid(const Statement &s, std::initializer_list<const char *> names, std::string_view setting)
{
    for (const char *name : names)
        if (s.has(name))
            fail_at(s[name].where, "{} takes no {}", setting, name);
}

template <class Operation>
op::Operation plain(const Statement & /*unused*/)
{
    return Operation{};
}

// The language, in the order of its reference.
std::vector<StatementSyntax> window_statements();
std::vector<StatementSyntax> matrix_statements();
std::vector<StatementSyntax> elementwise_statements();
std::vector<StatementSyntax> shape_statements();

} // namespace ingot::keys
