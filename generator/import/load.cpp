#include "import/load.h"

#include "checkpoint/checkpoint.h"
#include "graph/limits.h"
#include "import/file_kind.h"
#include "language/syntax.h"
#include "onnx/import.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

enum class Kind { Graph, Onnx, Checkpoint };

/// An ONNX file has no signature, but begins with the tag of its version, which no text does.
Kind kind_of(const std::string &path)
{
    if (path == "-")
        return Kind::Graph;
    if (lower_case(path).ends_with(".onnx"))
        return Kind::Onnx;
    if (is_checkpoint(path))
        return Kind::Checkpoint;
    if (!fs::is_regular_file(path))
        return Kind::Graph;
    const MappedFile file(path);
    if (const std::optional<std::string> wrong = explain_wrong_kind(file.bytes()))
        fail("{} is {}", printable(path), *wrong);
    return file.bytes().starts_with('\x08') ? Kind::Onnx : Kind::Graph;
}

void refuse_unless(bool applies, bool given, std::string_view flag, std::string_view kinds)
{
    if (given && !applies)
        fail("{} is only for {}", flag, kinds);
}

/// With the output folder on the include path, the header would take the place of one that its code needs.
void refuse_header_name(const std::string &prefix)
{
    for (const char *name :
         {"alloca", "arm_neon", "cpuid", "cuda_fp16", "cuda_runtime", "immintrin", "endian", "errno",
          "fcntl",  "features", "float", "limits",    "math",         "pthread",   "sched",  "signal",
          "stddef", "stdint",   "stdio", "stdlib",    "string",       "strings",   "time",   "unistd"})
        if (prefix == name)
            fail("the header {}.h would hide the system's; choose another name with --prefix", prefix);
}

} // namespace

Model load_model(const LoadOptions &options)
{
    const Kind kind = kind_of(options.path);
    refuse_unless(kind == Kind::Graph, !options.params.empty(), "--params",
                  "a graph; a model file has its own");
    refuse_unless(kind == Kind::Onnx, !options.shapes.empty(), "--shape", "an ONNX file");
    refuse_unless(kind == Kind::Checkpoint, !options.layers.empty() || options.mlp, "--layer or --mlp",
                  "a checkpoint");
    refuse_unless(kind != Kind::Graph, !options.prefix.empty() || options.max_batch,
                  "--prefix or --max-batch", "a model file; a graph has them in its Config");
    if (kind != Kind::Graph) {
        LoadOptions named = options;
        if (named.prefix.empty())
            named.prefix =
                identifier(fs::is_directory(options.path) ? fs::canonical(options.path).filename().string()
                                                          : fs::path(options.path).stem().string());
        parse_value({"--prefix", ValueType::Name}, named.prefix, {});
        refuse_header_name(named.prefix);
        if (options.max_batch && (*options.max_batch < 1 || *options.max_batch > limits::batch))
            fail("--max-batch must be from 1 to {}", limits::batch);
        return kind == Kind::Onnx ? import_onnx(named) : import_checkpoint(named);
    }

    Model model{read_source(options.path)};
    if (!options.params.empty()) {
        const MappedFile file(options.params);
        const Int wanted = describe_interface(graph_of(model)).params_bytes;
        if (std::ssize(file.bytes()) != wanted)
            fail("{} has {} bytes, but the parameters of this graph have {}", printable(options.params),
                 file.bytes().size(), wanted);
        model.params = file.bytes();
    }
    return model;
}

} // namespace ingot
