#include "emit/library.h"

#include "support/error.h"
#include "support/text.h"

#include <utility>

namespace ingot {

std::string Library::paste(std::string_view path)
{
    const auto file = embedded_files().find(path);
    ensure(file != embedded_files().end(), "emit: a template includes a file that does not exist");
    if (!pasted_.insert(file->first).second)
        return "";

    constexpr std::string_view include = "#include \"";
    std::string before;
    std::string own;
    for (const std::string_view line : split(file->second, '\n')) {
        if (line.starts_with(include))
            before += paste(line.substr(include.size(), line.size() - include.size() - 1));
        else if (line != "#pragma once" && !(line.empty() && own.ends_with("\n\n")))
            own.append(line) += '\n';
        if (line.starts_with("#define")) // the files that are included next may need it
            before += std::exchange(own, "");
    }
    return before + own + '\n';
}

std::string paste_formats(const std::set<std::string> &files, Library &library)
{
    std::string text = library.paste("templates/formats/block.h");
    std::string each = "#define EACH_FORMAT(X)";
    for (const std::string &file : files) {
        text += library.paste("templates/formats/" + file + ".h");
        each += fmt::format(" X({})", file);
    }
    return text + each + "\n\n" + library.paste("templates/formats/dispatch.h");
}

} // namespace ingot
