#include "emit/writer.h"

#include "support/text.h"

namespace ingot {
namespace {

constexpr size_t columns = 110;
constexpr size_t indent_step = 4;

} // namespace

void Writer::put(std::string_view text) { text_.append(indent_, ' ').append(text) += '\n'; }

void Writer::open(std::string_view opening)
{
    put(opening);
    indent_ += indent_step;
}

void Writer::close(std::string_view closing)
{
    indent_ -= indent_step;
    put(closing);
}

void Writer::fill(const std::vector<std::string> &words, std::string_view continuation)
{
    std::string current;
    for (const std::string &word : words) {
        if (!current.empty() && indent_ + current.size() + 1 + word.size() > columns) {
            put(current);
            current = continuation;
        }
        current += (current.empty() ? "" : " ") + word;
    }
    if (!current.empty())
        put(current);
}

void Writer::list(const std::vector<std::string> &items)
{
    std::vector<std::string> words = items;
    for (std::string &word : words)
        word += ',';
    fill(words, "");
}

void Writer::comment(std::string_view text)
{
    std::string safe(text);
    for (char &letter : safe)
        if (letter < ' ' || letter > '~' || letter == '*' || letter == '?' || letter == '\\')
            letter = '_';
    std::vector<std::string> words = {"/*"};
    for (const std::string_view word : split(safe, ' '))
        words.emplace_back(word);
    words.back() += " */";
    fill(words, " *");
}

} // namespace ingot
