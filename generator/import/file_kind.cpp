#include "import/file_kind.h"

#include "support/error.h"

#include <algorithm>
#include <vector>

namespace ingot {
namespace {

using namespace std::string_view_literals;

struct KnownKind {
    std::vector<std::string_view> beginnings;
    const char *explanation;
};

const std::vector<KnownKind> &kinds()
{
    static const std::vector<KnownKind> table = {
        {{"version https://git-lfs"},
         "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"},
        {{"/annex/objects/"}, "a git-annex pointer, not the file itself; fetch that with `git annex get`"},
        {{"PK\3\4"},
         "a zip archive, such as a PyTorch .pt or a Keras file; export the model as ONNX or safetensors"},
        {{"\x80\2", "\x80\3", "\x80\4", "\x80\5"},
         "a Python pickle, such as an old PyTorch .pt; export the model as ONNX or safetensors"},
        {{"\x89HDF"}, "an HDF5 file, such as a Keras .h5; export the model as ONNX"},
        {{"\x93NUMPY"}, "a NumPy array, not a model"},
        {{"lmgg", "fmgg", "tjgg"}, "in the GGML format that came before GGUF; convert it with llama.cpp"},
        {{"\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh9"}, "compressed; unpack it first"},
        {{"<!DOCTYPE", "<!doctype", "<html", "<HTML", "<?xml"},
         "a web page, such as a failed download leaves; download the file itself"},
        {{"{\"error\"", "Entry not found", "Invalid username or password", "Access to model "},
         "a server's error message, such as a failed download leaves; download the file again"},
        {{"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv}, "blank at the start, as an unfinished download is"},
    };
    return table;
}

} // namespace

std::optional<std::string> explain_wrong_kind(std::string_view bytes)
{
    if (bytes.empty())
        return "empty";
    if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3")
        return "a TensorFlow Lite model; convert it to ONNX with tf2onnx";
    const std::string_view start = bytes.substr(0, 256);
    const size_t text = std::min(start.find_first_not_of("\xef\xbb\xbf \t\r\n"), start.size());
    for (const KnownKind &kind : kinds())
        for (const std::string_view beginning : kind.beginnings)
            if (start.substr(beginning.starts_with('<') ? text : 0).starts_with(beginning))
                return kind.explanation;
    return std::nullopt;
}

void fail_as_wrong_kind(std::string_view bytes, std::string_view wanted)
{
    fail("this file is {}", explain_wrong_kind(bytes).value_or(fmt::format("not {}", wanted)));
}

} // namespace ingot
