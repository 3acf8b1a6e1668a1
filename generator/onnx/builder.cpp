#include "onnx/builder.h"

#include "graph/limits.h"
#include "support/bytes.h"

#include <cmath>
#include <ranges>

namespace ingot::onnx_import {

Value Value::reshaped(Sizes new_sizes) const
{
    if (product(new_sizes) != elements() || std::ranges::any_of(new_sizes, [](Int size) { return size < 0; }))
        fail("a tensor of [{}] cannot be taken as [{}]", fmt::join(sizes, ", "), fmt::join(new_sizes, ", "));
    Value result = *this;
    result.sizes = std::move(new_sizes);
    return result;
}

Value make_constant(Sizes sizes, Type type, std::vector<double> values)
{
    for (double &value : values)
        value = type == Type::Float ? static_cast<float>(value) : std::trunc(value);
    return {{std::move(sizes), type, std::make_shared<std::vector<double>>(std::move(values))}};
}

const Sizes &checked_constant(const Sizes &sizes)
{
    if (std::ranges::any_of(sizes, [](Int size) { return size < 0; }) || product(sizes) > most_elements)
        fail("a constant of [{}] is past the limit of {} elements", fmt::join(sizes, ", "), most_elements);
    return sizes;
}

Sizes natural(const Sizes &sizes)
{
    if (sizes.empty())
        return {1};
    return {sizes.begin() + (sizes.size() > 1 && sizes[0] == 1 ? 1 : 0), sizes.end()};
}

LayerId Builder::add(std::string word, std::string keys, std::vector<LayerId> inputs, Sizes shape,
                     const Fields &fields)
{
    if (std::ranges::any_of(shape, [](Int size) { return size < 1 || size > limits::integer; }) ||
        product(shape) > limits::elements || std::ssize(shape) > limits::rank)
        fail("a tensor of [{}] is empty, or has too many axes or elements", fmt::join(shape, ", "));
    // Exporters repeat work: each layer of a DenseNet joins all the earlier ones anew.
    if (fields.empty() && !inputs.empty())
        if (const auto [found, added] = known_.try_emplace({word + " " + keys, inputs}, layers.size());
            !added)
            return found->second;
    if (std::ssize(layers) == limits::statements)
        fail("the model has more than the limit of {} layers", limits::statements);
    Layer &layer = layers.emplace_back(
        Layer{std::move(word), std::move(keys), std::move(inputs), std::move(shape), {}, current_name});
    for (const auto &[suffix, values] : fields)
        layer.fields[suffix] = to_bytes(std::ranges::to<std::vector<float>>(values));
    return layers.size() - 1;
}

LayerId Builder::shaped(const Value &value, const Sizes &shape)
{
    const std::string keys = "Shape=" + Shape{value.reshaped(shape).sizes}.text();
    if (value.is_constant())
        return add("Constant", keys, {}, shape, {{"Values", *value.values}});
    if (layers[value.layer].shape == shape)
        return value.layer;
    const LayerId origin =
        layers[value.layer].word == "Reshape" ? layers[value.layer].inputs[0] : value.layer;
    if (layers[origin].shape == shape)
        return origin;
    return add("Reshape", keys, {origin}, shape);
}

Value Builder::same_shape(std::string word, std::string keys, const Value &x, const Fields &fields)
{
    const LayerId input = stored(x);
    return value_of(add(std::move(word), std::move(keys), {input}, layers[input].shape, fields), x.sizes);
}

std::pair<LayerId, Int> Builder::along(const Value &value, Int axis)
{
    const LayerId layer = stored(value);
    if (value.span(0, axis) == 1 && layers[layer].shape[0] == value.sizes[axis])
        return {layer, 0};
    const Sizes shape = axis == 0 ? value.sizes : natural(value.sizes);
    return {shaped(value, shape), axis - (value.rank() - std::ssize(shape))};
}

void Builder::mark_output(const std::string &name, const Value &value)
{
    LayerId layer = stored(value);
    while (arguments.contains(layer)) // an argument has one name and one direction
        layer = add("Reshape", "Shape=" + Shape{layers[layer].shape}.text(), {layer}, layers[layer].shape);
    arguments[layer] = {name, value.sizes};
}

Model Builder::finish(const std::string &prefix, std::optional<Int> max_batch, std::string_view origin)
{
    // Arguments choose their names first. Then, of the layers that one node became, the last does.
    ModelWriter writer;
    std::vector<std::string> names(layers.size());
    std::vector<bool> needed(layers.size());
    for (const auto &[id, tensor] : arguments) {
        names[id] = writer.fresh_name(tensor.name);
        needed[id] = layers[id].word != "Input";
    }
    for (LayerId id = layers.size(); id-- > 0;) {
        if (needed[id] && names[id].empty())
            names[id] = writer.fresh_name(layers[id].name);
        for (const LayerId input : layers[id].inputs)
            needed[input] = needed[input] || needed[id];
    }

    std::map<std::string, ModelTensor> originals;
    for (LayerId id = 0; id < layers.size(); id++) {
        Layer &layer = layers[id];
        const auto argument = arguments.find(id);
        if (argument != arguments.end())
            originals[names[id]] = {argument->second.name, argument->second.sizes, needed[id]};
        if (!needed[id])
            continue;
        std::string text = layer.word;
        for (size_t i = 0; i < layer.inputs.size(); i++)
            text += fmt::format(" FromTensor{}={}", layer.inputs.size() > 1 ? std::to_string(i + 1) : "",
                                names[layer.inputs[i]]);
        text += fmt::format(" ToTensor={}{}{}", names[id],
                            layer.keys.empty() || layer.keys[0] == ' ' ? "" : " ", layer.keys);
        writer.statement(text, argument != arguments.end() && argument->second.name != names[id]
                                   ? argument->second.name
                                   : "");
        if (argument != arguments.end() && layer.word != "Input")
            writer.statement("Output FromTensor=" + names[id]);
        for (auto &[suffix, bytes] : layer.fields)
            writer.field(names[id] + suffix, std::move(bytes));
    }
    Model model = writer.finish(prefix, max_batch, origin);
    model.originals = originals;
    for (const auto &[name, layer] : tensors)
        if (needed[layer])
            model.tensor_names[name] = names[layer];
    return model;
}

} // namespace ingot::onnx_import
