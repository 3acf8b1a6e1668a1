# Writes OUTPUT, a C++ source that holds the text of FILES, whose paths are relative to ROOT.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${ROOT}/${path} text)
  string(APPEND entries "        {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"support/embedded.h\"

const std::map<std::string_view, std::string_view> &ingot::embedded_files()
{
    static const std::map<std::string_view, std::string_view> files = {
${entries}    };
    return files;
}
")
