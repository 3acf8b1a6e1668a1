#include "import/model.h"

#include "language/parse.h"
#include "passes/passes.h"
#include "support/text.h"

namespace ingot {

std::string identifier(std::string_view text)
{
    constexpr size_t longest = 60;
    std::string name;
    for (const char letter : text.substr(text.size() - std::min(text.size(), longest))) {
        const bool digit = letter >= '0' && letter <= '9';
        if (digit || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'))
            name += digit && name.empty() ? std::string{'t', letter} : std::string{letter};
        else if (!name.empty() && name.back() != '_')
            name += '_';
    }
    return name.empty() ? "t" : name.substr(0, name.find_last_not_of('_') + 1);
}

std::string ModelWriter::fresh_name(std::string_view original)
{
    const std::string stem = identifier(original);
    std::string name = stem;
    while (!names_.emplace(name, 1).second)
        name = fmt::format("{}_{}", stem, ++names_[stem]);
    return name;
}

void ModelWriter::statement(const std::string &text, std::string_view remark)
{
    text_ += remark.empty() ? text + "\n" : fmt::format("{}  # {}\n", text, printable(remark.substr(0, 200)));
}

Model ModelWriter::finish(const std::string &prefix, std::optional<Int> max_batch, std::string_view origin)
{
    Model model{{prefix + ".graph",
                 fmt::format("# Imported from {}.\nConfig Prefix={}{}\n{}", printable(origin), prefix,
                             max_batch ? fmt::format(" MaxBatch={}", *max_batch) : "", text_)},
                ""};
    const Interface interface = describe_interface(graph_of(model));
    model.params->reserve(interface.params_bytes);
    for (const ParamField &field : interface.fields) {
        const std::string bytes = std::move(fields_.at(field.name));
        if (std::ssize(bytes) != field.bytes())
            fail("{} has {} bytes for {}, but that layer's shape calls for {}", printable(origin),
                 bytes.size(), field.name, field.bytes());
        *model.params += bytes;
    }
    return model;
}

Graph graph_of(const Model &model)
{
    try {
        return infer_shapes(parse(model.source));
    } catch (UserError &error) {
        throw located(error, model.source);
    }
}

} // namespace ingot
