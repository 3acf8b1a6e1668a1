#pragma once

#include "support/error.h"

#include <optional>

namespace ingot {

/// A statement's word, or a Key=value pair. Both views point into the source text.
struct Token {
    std::string_view word;
    Location where;
    std::optional<std::string_view> value;
    Location value_where;
};

/// Reads tokens, and skips the white space and comments between them.
class Tokenizer {
public:
    explicit Tokenizer(std::string_view text) : rest_(text) {}

    std::optional<Token> next();

private:
    void advance(size_t bytes);
    void skip_blanks();
    std::string_view take_word();

    std::string_view rest_;
    Location where_{1, 1};
};

} // namespace ingot
