#include "support/text.h"

#include "support/error.h"

#include <algorithm>
#include <charconv>
#include <iconv.h>

namespace ingot {
namespace {

std::string from_utf16(std::string bytes)
{
    std::string text(2 * bytes.size(), '\0');
    char *in = bytes.data();
    char *out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left != 0)
        fail("the text begins as UTF-16 but is damaged; save it as UTF-8");
    text.resize(text.size() - out_left);
    return text;
}

} // namespace

std::string lower_case(std::string_view text)
{
    std::string result(text);
    for (char &letter : result)
        if (letter >= 'A' && letter <= 'Z')
            letter += 'a' - 'A';
    return result;
}

std::string printable(std::string_view text)
{
    std::string result(text);
    std::ranges::replace_if(result, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return result;
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> pieces;
    while (!text.empty()) {
        const size_t end = std::min(text.find(separator), text.size());
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return pieces;
}

std::optional<Int> whole_number(std::string_view text)
{
    Int number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string decode_text(std::string bytes)
{
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = from_utf16(bytes);
    std::string text;
    for (size_t i = bytes.starts_with("\xef\xbb\xbf") ? 3 : 0; i < bytes.size(); i++)
        if (bytes[i] != '\r' || bytes[i + 1] != '\n')
            text += bytes[i] == '\r' ? '\n' : bytes[i];
    return text;
}

} // namespace ingot
