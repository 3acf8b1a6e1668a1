#pragma once

#include "graph/graph.h"

namespace ingot {

enum class ValueType {
    Name,   ///< a prefix, or the tensor that a layer writes
    Tensor, ///< one that the statement reads
    Integer,
    Real,
    Bytes,
    Choice,
    List, ///< of integers
};

struct KeySyntax {
    std::string name;
    ValueType type;
    std::string doc;
    /// The text of the default. If it is empty, the key may be left out and then has no value;
    /// if there is none, the key is required.
    std::optional<std::string> fallback;
    Int least = 0, most = 0;
    std::vector<std::string> choices;
};

/// A statement as the graph has it, with its defaults filled in.
struct Statement {
    struct Value {
        std::string text;
        Int integer = 0; ///< for a Choice, its index
        float real = 0;
        std::vector<Int> list;
        Location where;
    };

    const struct StatementSyntax *syntax = nullptr;
    Location where;
    std::map<std::string, Value, std::less<>> values;

    bool has(std::string_view key) const { return values.contains(key); }
    const Value &operator[](const std::string &key) const { return values.at(key); }
    Int integer(const std::string &key) const { return values.at(key).integer; }

    std::optional<Int> optional_integer(const std::string &key) const
    {
        return has(key) ? std::optional(integer(key)) : std::nullopt;
    }
};

struct StatementSyntax {
    std::string name;
    std::string doc;
    std::vector<KeySyntax> keys;
    /// Null for Config and Output, which write no tensor.
    op::Operation (*operation)(const Statement &) = nullptr;
};

/// The whole language. The parser and `ingot doc` both read it.
const std::vector<StatementSyntax> &language();

Config read_config(const Statement &statement);

/// What the key accepts, in words.
std::string describe_values(const KeySyntax &key);

/// Checks a value's text against its key.
Statement::Value parse_value(const KeySyntax &key, std::string_view text, Location where);

/// The reference of the language, in Markdown.
std::string language_reference();

} // namespace ingot
