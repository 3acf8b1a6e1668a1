#include "language/keys.h"

#include "target.h"

namespace ingot {
namespace {

using namespace keys;

op::Operation input(const Statement &s)
{
    if (s.has("Shape")) {
        forbid(s, {"Channels", "Height", "Width"}, "an Input with a Shape");
        return op::Input{{s["Shape"].list}};
    }
    if (!s.has("Channels"))
        fail_at(s.where, "this Input lacks Channels");
    return op::Input{{{s.integer("Channels"), s.optional_integer("Height").value_or(1),
                       s.optional_integer("Width").value_or(1)}}};
}

op::Operation constant(const Statement &s) { return op::Constant{{s["Shape"].list}}; }

std::vector<StatementSyntax> boundary_statements()
{
    return {
        {"Config",
         "Settings for the whole graph, which has exactly one Config. Cache sizes are bytes, with an optional k, "
         "kb, kib, m, mb or mib in any letter case, all powers of 1024. They guide tiling, and default to those "
         "of a typical CPU of the platform. `native` takes those of this CPU instead.",
         {{"Prefix", ValueType::Name, "Begins the name of each emitted file and public symbol."},
          choice(
              "Platform",
              "The instructions to use; `--platform` overrides it. Without either it is avx512, or for a network "
              "with quantized layers the list avx512vnni,avx512bw,avx2.",
              platform_names(), optional),
          {"L1DataCachePerThread", ValueType::Bytes, "One thread's share of the L1 data cache.", optional},
          {"L2CachePerThreadExL1", ValueType::Bytes, "Its share of L2, less what L1 holds too.", optional},
          {"L3CachePerThreadExL1L2", ValueType::Bytes, "Its share of L3, less what L1 and L2 hold too.",
           optional},
          choice(
              "Precision",
              "Int16 lets Conv and FullyConnected multiply in 16-bit integers; see [int16.md](int16.md). `--precision` overrides it.",
              {"Float32", "Int16"}, "Float32"),
          whole("MaxBatch", "Adds EngineInferenceBatch, with memory for this many images at once.", optional,
                1, limits::batch)}},
        {"Input",
         "An argument that inference reads and never writes. It has either Channels or a Shape.",
         {to, whole("Channels", "C.", optional), whole("Height", "H, if not 1.", optional),
          whole("Width", "W, if not 1.", optional),
          list("Shape", "The size of each axis, for any rank.", optional)},
         input},
        {"Output",
         "An argument that inference fills. Layers may read the same tensor; it cannot be an Input.",
         {from}},
        {"Constant",
         "A tensor that is the same in every image and every inference. Parameters: `Values`, of that shape.",
         {to, list("Shape", "The size of each axis.")},
         constant},
    };
}

} // namespace

const std::vector<StatementSyntax> &language()
{
    static const std::vector<StatementSyntax> statements = [] {
        std::vector<StatementSyntax> all;
        for (const auto table : {boundary_statements, window_statements, matrix_statements,
                                 elementwise_statements, shape_statements})
            std::ranges::move(table(), std::back_inserter(all));
        return all;
    }();
    return statements;
}

Config read_config(const Statement &s)
{
    return {s["Prefix"].text,
            s.has("Platform") ? s["Platform"].text : "",
            s.optional_integer("L1DataCachePerThread"),
            s.optional_integer("L2CachePerThreadExL1"),
            s.optional_integer("L3CachePerThreadExL1L2"),
            s.optional_integer("MaxBatch"),
            s["Precision"].text == "Int16"};
}

} // namespace ingot
