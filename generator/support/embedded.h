#pragma once

#include <map>
#include <string_view>

namespace ingot {

/// The text of each file in runtime/, templates/ and graphs/, by its path from the project's root.
const std::map<std::string_view, std::string_view> &embedded_files();

} // namespace ingot
