#pragma once

#include <fmt/format.h>
#include <string>
#include <vector>

namespace ingot {

/// Builds C text. It owns indentation and the length of lines.
class Writer {
public:
    template <class... Args>
    void line(fmt::format_string<Args...> format, Args &&...args)
    {
        put(fmt::format(format, std::forward<Args>(args)...));
    }

    /// Writes `opening`, and indents until close().
    void open(std::string_view opening);
    void close(std::string_view closing);

    /// Writes items with a comma after each, as many to a line as fit.
    void list(const std::vector<std::string> &items);

    /// Any text is safe here: what could end the comment, or is not plain ASCII, is replaced.
    void comment(std::string_view text);

    void blank() { text_ += '\n'; }
    void verbatim(std::string_view text) { text_ += text; }
    const std::string &text() const { return text_; }

private:
    void put(std::string_view text);
    void fill(const std::vector<std::string> &words, std::string_view continuation);

    std::string text_;
    size_t indent_ = 0;
};

} // namespace ingot
