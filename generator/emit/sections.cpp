#include "emit/sections.h"

#include "support/text.h"

#include <algorithm>
#include <cctype>
#include <fmt/format.h>
#include <set>

namespace ingot {
namespace {

using Names = std::set<std::string_view>;
using Tokens = std::vector<std::string_view>;

bool in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

/// Those that begin with an underscore are the compiler's.
bool is_name(std::string_view token)
{
    return std::isalpha(static_cast<unsigned char>(token.front())) != 0 && token != "struct" &&
           token != "union" && token != "enum";
}

size_t token_length(std::string_view rest)
{
    const auto through = [&](std::string_view end) {
        return std::min(rest.find(end, 2), rest.size() - end.size()) + end.size();
    };
    if (rest.starts_with("/*"))
        return through("*/");
    if (rest.starts_with("//"))
        return std::min(rest.find('\n'), rest.size());
    if (rest.starts_with("##") || rest.starts_with("\\\n"))
        return 2;
    if (rest.front() == '"' || rest.front() == '\'') {
        size_t i = 1;
        while (i < rest.size() && rest[i] != rest.front())
            i += rest[i] == '\\' ? 2 : 1;
        return std::min(i + 1, rest.size());
    }
    return std::max<size_t>(1, std::ranges::find_if_not(rest, in_word) - rest.begin());
}

struct Lexed {
    Tokens code;
    std::vector<Tokens> directives; ///< each without its #
};

Lexed lex(std::string_view text)
{
    Lexed lexed;
    bool in_directive = false;
    while (!text.empty()) {
        const std::string_view token = text.substr(0, token_length(text));
        text.remove_prefix(token.size());
        if (token == "\n") {
            in_directive = false;
        } else if (token == "#" && !in_directive) {
            in_directive = true;
            lexed.directives.emplace_back();
        } else if (token != " " && token != "\\\n" && !token.starts_with("/*") && !token.starts_with("//")) {
            (in_directive ? lexed.directives.back() : lexed.code).push_back(token);
        }
    }
    return lexed;
}

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices)
{
    return std::ranges::contains(choices, token);
}

/// Functions, objects, types, tags and enumerators. The macros that stand where they could are among them.
Names declared_names(const Tokens &code)
{
    const auto at = [&](size_t i) { return i < code.size() ? code[i] : ";"; };
    Names names;
    int depth = 0;
    bool in_enum = false;
    bool in_value = false;
    for (size_t i = 0; i < code.size(); i++) {
        const std::string_view token = code[i];
        const bool declaring = depth == (in_enum ? 1 : 0);
        if (is_one_of(token, {"(", "[", "{"})) {
            if (depth++ == 0 && token == "{")
                in_enum = at(i - 1) == "enum" || at(i - 2) == "enum";
        } else if (is_one_of(token, {")", "]", "}"})) {
            if (--depth == 0 && in_enum)
                in_enum = in_value = false;
        } else if (declaring && is_one_of(token, {"=", ",", ";"})) {
            in_value = token == "=";
        } else if (in_value || !is_name(token)) {
            continue;
        } else if (declaring) {
            const bool returned_type = at(i + 1) == "(" && at(i + 2) == "*";
            if (in_enum ||
                (!returned_type && is_one_of(at(i + 1), {"(", "[", "{", "=", ",", ";", "__attribute__"})))
                names.insert(token);
        } else if (const size_t star = at(i - 1) == "const" ? i - 2 : i - 1;
                   depth == 1 && at(star) == "*" && at(star - 1) == "(" && token != "const") {
            names.insert(token); // type (*name)(...)
        }
    }
    return names;
}

/// A macro that says `x##_tail` may declare any name that ends so.
Names pasted_names(const Lexed &lexed)
{
    Names tails;
    for (const Tokens &directive : lexed.directives)
        for (size_t i = 1; i < directive.size(); i++)
            if (directive[i - 1] == "##" && directive[i].starts_with('_'))
                tails.insert(directive[i]);
    Names names;
    for (const std::string_view token : lexed.code)
        if (is_name(token) && std::ranges::any_of(tails, [&](auto tail) { return token.ends_with(tail); }))
            names.insert(token);
    return names;
}

} // namespace

std::string keep_apart(std::string_view section, std::string_view suffix)
{
    const Lexed lexed = lex(section);
    Names names = declared_names(lexed.code);
    names.merge(pasted_names(lexed));
    Names macros;
    for (const Tokens &directive : lexed.directives)
        if (directive.size() > 1 && directive[0] == "define")
            macros.insert(directive[1]);

    // System headers move before the renaming, which must not reach into them.
    std::string before;
    std::string body;
    int conditions = 0;
    for (const std::string_view line : split(section, '\n')) {
        conditions += line.starts_with("#if") ? 1 : line.starts_with("#endif") ? -1 : 0;
        (conditions == 0 && line.starts_with("#include <") ? before : body).append(line) += '\n';
    }
    for (const std::string_view name : names)
        if (macros.insert(name).second)
            before += fmt::format("#define {0} {0}{1}\n", name, suffix);
    std::string after;
    for (const std::string_view name : macros)
        after += fmt::format("#undef {}\n", name);
    return before + '\n' + body + '\n' + after;
}

} // namespace ingot
