#include "quantize/quantize.h"

#include "graph/limits.h"
#include "language/tokens.h"
#include "quantize/encode.h"
#include "reference/reference.h"
#include "support/columns.h"
#include "support/text.h"

#include <cmath>

namespace ingot {
namespace {

constexpr Int default_group_size = 128;
constexpr float largest_half = 65504;

const Format &choose_format(const QuantizeOptions &options)
{
    const std::vector<std::string> names = quantize_format_names();
    const auto found = std::ranges::find(names, lower_case(options.format), lower_case);
    if (found == names.end())
        fail("cannot quantize to {}; the choices are {}", in_quotes(options.format), fmt::join(names, ", "));
    const Format &format = *find_named(formats(), *found);
    if (options.group_size && format.family != Family::Gptq)
        fail("--group-size is for the GPTQ formats, not for {}", format.name);
    if (options.group_size && (*options.group_size < 1 || *options.group_size > limits::integer))
        fail("--group-size must be from 1 to {}", limits::integer);
    return format;
}

/// FullyConnected, or its twin for weights of 16 bits.
bool is_float_layer(const Node &node)
{
    const auto *layer = std::get_if<op::QuantizedLinear>(&node.operation);
    return node.is<op::FullyConnected>() || (layer != nullptr && !layer->format->has_codes());
}

Int weight_count(const Graph &graph, const Node &node)
{
    return node.shape.channels() * graph.input_of(node).shape.elements();
}

/// What became of one layer.
struct Outcome {
    std::optional<Encoded> encoded;
    std::vector<std::string> report;
};

Outcome quantize_layer(const Weighted &network, const Node &node, const Format &format, Int group_size,
                       Progress &progress)
{
    const std::string_view stored = network.bytes(node, "Weights");
    const WeightMatrix matrix{node.is<op::FullyConnected>() ? to_floats(stored) : dequantize(network, node),
                              network.graph.input_of(node).shape.elements(), node.shape.channels()};
    std::optional<std::string> obstacle = misfit(format, matrix.inputs, matrix.outputs);
    double squares = 0;
    for (const float &weight : matrix.weights) {
        if (!std::isfinite(weight))
            fail("cannot quantize {}: its weight {} is {}", node.name, &weight - matrix.weights.data(),
                 weight);
        if (!obstacle && std::abs(weight) > largest_half)
            obstacle = fmt::format("a weight of {} is too large for 16-bit scales", weight);
        squares += double{weight} * weight;
    }
    Outcome outcome{.report = {node.name, std::to_string(matrix.inputs), std::to_string(matrix.outputs),
                               std::to_string(stored.size())}};
    if (obstacle) {
        progress.advance(std::ssize(matrix.weights));
        outcome.report.insert(outcome.report.end(), {outcome.report.back(), "", "kept float: " + *obstacle});
        return outcome;
    }
    Encoded encoded = format.family == Family::Gptq
                          ? encode_gptq(format, matrix, std::min(group_size, matrix.inputs), progress)
                          : encode_gguf(format, matrix, progress);
    size_t bytes = 0;
    for (const auto &[suffix, field] : encoded.fields)
        bytes += field.size();
    outcome.report.push_back(std::to_string(bytes));
    outcome.report.push_back(
        fmt::format("{:.3f}%", squares > 0 ? 100 * std::sqrt(encoded.squared_error / squares) : 0));
    outcome.encoded = std::move(encoded);
    return outcome;
}

/// The layers to rewrite, by the line and column where their statements begin.
using Places = std::map<std::pair<int, int>, const Node *>;

/// Gives those statements the format, which is a name and any keys that go with it. Rounded inputs become its
/// own kind, and nothing else changes.
std::string with_format(std::string_view text, const Places &places, const std::string &format)
{
    std::string result;
    const char *copied = text.data();
    const auto replace = [&](std::string_view old, const std::string &with) {
        result.append(copied, old.data() - copied).append(with);
        copied = old.data() + old.size();
    };
    const Node *node = nullptr;
    Tokenizer tokens(text);
    while (const std::optional<Token> token = tokens.next()) {
        const std::optional<std::string_view> value = token->value;
        if (!value) {
            const auto found = places.find({token->where.line, token->where.column});
            node = found == places.end() ? nullptr : found->second;
            if (node != nullptr)
                replace(token->word, "QuantizedLinear");
        } else if (node != nullptr && token->word == "Format") {
            replace(*value, format);
        } else if (node != nullptr && token->word == "Activations" && *value == "BFloat16") {
            replace(*value, "Int8");
        } else if (node != nullptr && token->word == "ToChannels" && node->is<op::FullyConnected>()) {
            replace(*value, fmt::format("{} Format={}", *value, format));
        }
    }
    return result.append(copied, text.data() + text.size());
}

/// The parameters of `graph`: the encoded fields, and the rest as they were.
std::string gather_params(const Graph &graph, const Weighted &old,
                          const std::map<std::string, Encoded> &layers)
{
    const Interface interface = describe_interface(graph);
    std::string params;
    params.reserve(interface.params_bytes);
    for (const ParamField &field : interface.fields) {
        const Node &node = graph[field.node];
        const bool is_new = layers.contains(node.name) && field.suffix != "Biases";
        params += is_new ? layers.at(node.name).fields.at(field.suffix) : old.bytes(node, field.suffix);
    }
    ensure(std::ssize(params) == interface.params_bytes, "quantize: a field has the wrong size");
    return params;
}

} // namespace

std::vector<std::string> quantize_format_names()
{
    std::vector<std::string> names = gguf_encoder_names();
    for (const Format &format : formats())
        if (format.family == Family::Gptq)
            names.push_back(format.name);
    return names;
}

Quantized quantize(const Model &model, const QuantizeOptions &options)
{
    const Format &format = choose_format(options);
    const Int group_size = options.group_size.value_or(default_group_size);
    const Graph graph = graph_of(model);
    const Interface interface = describe_interface(graph);
    ensure(model.params && std::ssize(*model.params) == interface.params_bytes,
           "quantize: the parameters are not the graph's");
    const Weighted network{graph, interface, *model.params};
    Int weights = 0;
    for (const Node &node : graph.nodes)
        weights += is_float_layer(node) ? weight_count(graph, node) : 0;
    if (weights == 0)
        fail("{} has no FullyConnected, F16 or BF16 layer to quantize", printable(model.source.path));

    Progress progress("Quantizing", weights);
    std::vector<std::vector<std::string>> rows = {
        {"layer", "inputs", "outputs", "bytes", "quantized", "error"}};
    std::map<std::string, Encoded> layers;
    Places places;
    for (const Node &node : graph.nodes) {
        if (!is_float_layer(node))
            continue;
        Outcome outcome = quantize_layer(network, node, format, group_size, progress);
        rows.push_back(outcome.report);
        if (outcome.encoded) {
            layers[node.name] = std::move(*outcome.encoded);
            places[{node.where.line, node.where.column}] = &node;
        }
    }
    const std::string keys =
        format.family == Family::Gptq ? fmt::format(" GroupSize={} Zeros=V2", group_size) : "";
    Model result{{model.source.path, with_format(model.source.text, places, format.name + keys)},
                 std::nullopt,
                 model.originals};
    result.params = gather_params(graph_of(result), network, layers);
    return {std::move(result), in_columns(rows, "<>>>>><")};
}

} // namespace ingot
