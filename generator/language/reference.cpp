#include "language/syntax.h"

#include "graph/limits.h"

namespace ingot {
namespace {

constexpr std::string_view introduction = R"(# The graph language

`ingot doc` prints this page.

A graph is a list of statements in any order. A statement is a word and then `Key=value` pairs, also in any
order. Any white space separates them, so a statement may span lines or share one. `#` begins a comment, which
runs to the end of the line.

    Config Prefix=Tiny
    Input ToTensor=image Channels=3 Height=32 Width=32
    Conv FromTensor=image ToTensor=edges ToChannels=8 FilterH=3 FilterW=3  # 8 x 30 x 30
    Output FromTensor=edges

A name has ASCII letters, digits and `_`, does not begin with a digit, and is case-sensitive. A real number may
have an exponent, and is rounded to float32. The text is UTF-8, or UTF-16 with a byte-order mark.

A tensor is float32, packed with its last axis fastest. Its first axis holds the C channels. Layers with a window
take C x H x W, and the others any rank. The batch is no part of a shape. Exactly one statement writes each
tensor, and each must lead to an Output. A layer's parameters are named after its `ToTensor`: those of the Conv
above are `edgesBiases` and `edgesWeights`.

A graph may have {} MiB of text and {} statements. A tensor at its largest batch, padding included, and a
parameter field may each have 2^{} elements.
)";

std::string default_of(const KeySyntax &key)
{
    if (!key.fallback)
        return "required";
    return key.fallback->empty() ? "optional" : *key.fallback;
}

} // namespace

std::string language_reference()
{
    std::string page =
        fmt::format(introduction, limits::graph_bytes / mib, limits::statements, limits::log2_elements);
    for (const StatementSyntax &statement : language()) {
        page +=
            fmt::format("\n## {}\n\n{}\n\n| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n",
                        statement.name, statement.doc);
        for (const KeySyntax &key : statement.keys) {
            const bool unbounded =
                key.type == ValueType::Integer && key.most == limits::integer && key.least >= 0;
            page += fmt::format("| `{}` | {} | {} | {} |\n", key.name,
                                unbounded ? fmt::format("{} or more", key.least) : describe_values(key),
                                default_of(key), key.doc);
        }
    }
    return page;
}

} // namespace ingot
