#pragma once

#include "support/embedded.h"

#include <fmt/format.h>
#include <set>
#include <string>

namespace ingot {

/// Pastes files of runtime/ and templates/ into one translation unit, each once.
class Library {
public:
    /// The text of a file, after that of the files which it includes. Empty if it was given before.
    std::string paste(std::string_view path);

private:
    std::set<std::string_view> pasted_;
};

/// These files of templates/formats/, and the functions that choose among them.
std::string paste_formats(const std::set<std::string> &files, Library &library);

/// A file of templates/skeletons/, with its holes filled from named arguments.
template <class... Args>
std::string fill_skeleton(const std::string &name, const Args &...args)
{
    return fmt::vformat(embedded_files().at("templates/skeletons/" + name), fmt::make_format_args(args...));
}

} // namespace ingot
