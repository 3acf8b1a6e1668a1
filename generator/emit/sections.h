#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// Lets C text share a translation unit with other text that declares the same names. While it
/// lasts, a macro appends `suffix` to each of its file-scope names, and its own macros end with it.
/// A file-scope name must differ from the members of the structs that are declared before the text.
std::string keep_apart(std::string_view section, std::string_view suffix);

} // namespace ingot
