#pragma once

#include "support/numbers.h"

#include <filesystem>
#include <string>

namespace ingot {

/// A JSON value. Accessors fail with a UserError that names the value when it is of another kind.
struct Json {
    enum class Kind { Null, Boolean, Number, String, Array, Object };

    std::string name; ///< its key; an array's items have that of the array
    Kind kind = Kind::Null;
    std::string text; ///< a string's contents, or any other single value as JSON spells it
    std::vector<Json> children;

    /// A member that is null counts as absent. Of two with one key the last counts, as in Python.
    const Json *find(std::string_view key) const;
    const Json &at(std::string_view key) const;

    bool flag(std::string_view key, bool fallback) const;
    Int integer() const;
    const std::string &string() const;
    const std::vector<Json> &items() const;
    const std::vector<Json> &members() const;
};

Json parse_json(std::string_view text);

/// Reads a file that holds an object, in any encoding that decode_text() takes.
Json read_json(const std::filesystem::path &path);

} // namespace ingot
