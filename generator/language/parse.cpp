#include "language/parse.h"

#include "graph/limits.h"
#include "language/tokens.h"
#include "support/text.h"

#include <filesystem>

namespace ingot {
namespace {

Statement begin_statement(const Token &token, const std::vector<Statement> &earlier)
{
    const StatementSyntax *syntax = find_named(language(), token.word);
    if (syntax == nullptr && !earlier.empty() &&
        find_named(earlier.back().syntax->keys, token.word) != nullptr)
        fail_at(token.where, "{} has no value; write {}=value", token.word, token.word);
    if (syntax == nullptr)
        fail_at(token.where, "{} is not a statement{}", in_quotes(token.word),
                suggestion_or_list(token.word, names_of(language())));
    if (std::ssize(earlier) == limits::statements)
        fail_at(token.where, "a graph may have {} statements at most", limits::statements);
    return {syntax, token.where};
}

void add_value(Statement &statement, const Token &token)
{
    const StatementSyntax &syntax = *statement.syntax;
    const KeySyntax *key = find_named(syntax.keys, token.word);
    if (key == nullptr)
        fail_at(token.where, "{} has no key {}{}", syntax.name, in_quotes(token.word),
                suggestion_or_list(token.word, names_of(syntax.keys)));
    if (statement.has(key->name))
        fail_at(token.where, "this {} has {} twice", syntax.name, key->name);
    Statement::Value value = parse_value(*key, *token.value, token.value_where);
    value.where = token.where;
    statement.values[key->name] = value;
}

void add_defaults(Statement &statement)
{
    for (const KeySyntax &key : statement.syntax->keys) {
        if (statement.has(key.name))
            continue;
        if (!key.fallback)
            fail_at(statement.where, "this {} lacks {}", statement.syntax->name, key.name);
        if (!key.fallback->empty())
            statement.values[key.name] = parse_value(key, *key.fallback, statement.where);
    }
}

/// Checks each statement on its own.
std::vector<Statement> parse_statements(std::string_view text)
{
    std::vector<Statement> statements;
    Tokenizer tokens(text);
    while (const std::optional<Token> token = tokens.next()) {
        if (!token->value)
            statements.push_back(begin_statement(*token, statements));
        else if (statements.empty())
            fail_at(token->where, "expected a statement, such as Config, before {}", in_quotes(token->word));
        else
            add_value(statements.back(), *token);
    }
    for (Statement &statement : statements)
        add_defaults(statement);
    return statements;
}

} // namespace

Graph parse(const Source &source)
{
    Graph graph = connect(parse_statements(source.text));
    graph.file = std::filesystem::path(source.path).filename().string();
    return graph;
}

} // namespace ingot
