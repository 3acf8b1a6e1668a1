#include "language/tokens.h"

#include <algorithm>

namespace ingot {
namespace {

/// The length of the white space character at the front, or 0. Text pasted from a web page has
/// no-break spaces, and files that were joined have byte-order marks inside.
size_t space_length(std::string_view text)
{
    for (const std::string_view space : {" ", "\n", "\t", "\r", "\v", "\f", "\u00a0", "\ufeff"})
        if (text.starts_with(space))
            return space.size();
    return 0;
}

} // namespace

void Tokenizer::advance(size_t bytes)
{
    for (const char letter : rest_.substr(0, bytes))
        where_ = letter == '\n' ? Location{where_.line + 1, 1} : Location{where_.line, where_.column + 1};
    rest_.remove_prefix(std::min(bytes, rest_.size()));
}

void Tokenizer::skip_blanks()
{
    while (const size_t length = rest_.starts_with('#') ? rest_.find('\n') : space_length(rest_))
        advance(length);
}

std::string_view Tokenizer::take_word()
{
    size_t length = 0;
    while (length < rest_.size() && rest_[length] != '=' && rest_[length] != '#' &&
           space_length(rest_.substr(length)) == 0)
        length++;
    const std::string_view word = rest_.substr(0, length);
    if (word.contains('\0'))
        fail_at(where_, "this is not a graph's text: it holds a zero byte");
    advance(length);
    return word;
}

std::optional<Token> Tokenizer::next()
{
    skip_blanks();
    if (rest_.empty())
        return std::nullopt;
    Token token{.where = where_};
    token.word = take_word();
    if (token.word.empty())
        fail_at(token.where, "expected a key before '='");
    skip_blanks();
    if (rest_.starts_with('=')) {
        advance(1);
        advance(rest_.find_first_not_of(" \t"));
        token.value_where = where_;
        token.value = take_word();
        if (token.value->empty() || rest_.starts_with('='))
            fail_at(token.where, "{} has no value", in_quotes(token.word));
    }
    return token;
}

} // namespace ingot
