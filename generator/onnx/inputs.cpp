#include "onnx/inputs.h"

#include "language/keys.h"
#include "support/text.h"

#include <set>

namespace ingot::onnx_import {
namespace {

using Symbols = std::map<std::string, Int>;

std::string symbol_at(const Port &port, size_t axis)
{
    const auto &symbol = std::get<std::string>((*port.sizes)[axis]);
    return symbol.empty() ? fmt::format("{}[{}]", port.name, axis) : symbol;
}

bool is_symbolic(const Port &port, size_t axis)
{
    return std::holds_alternative<std::string>((*port.sizes)[axis]);
}

/// Makes a whole shape agree with an input.
void bind_shape(Port &port, const Sizes &sizes, Symbols &symbols)
{
    if (!port.sizes)
        port.sizes.emplace(sizes.begin(), sizes.end());
    bool fits = port.sizes->size() == sizes.size();
    std::vector<std::string> declared;
    for (size_t axis = 0; axis < port.sizes->size(); axis++) {
        const bool open = is_symbolic(port, axis);
        declared.push_back(open ? symbol_at(port, axis) : std::to_string(std::get<Int>((*port.sizes)[axis])));
        if (fits)
            fits = sizes[axis] == (open ? symbols.emplace(declared.back(), sizes[axis]).first->second
                                        : std::get<Int>((*port.sizes)[axis]));
    }
    if (!fits)
        fail("the input {} is [{}], which [{}] does not fit", in_quotes(port.name),
             printable(fmt::format("{}", fmt::join(declared, ", "))), fmt::join(sizes, ", "));
}

void apply_shape_option(const std::string &option, std::vector<Port> &ports, Symbols &symbols)
{
    const size_t equals = option.rfind('=');
    if (equals == std::string::npos || equals + 1 == option.size())
        fail("--shape takes SYMBOL=224 or INPUT=1x3x224x224, not {}", in_quotes(option));
    const std::string name = option.substr(0, equals);
    const Sizes sizes = parse_value(keys::list("--shape", ""), option.substr(equals + 1), {}).list;
    std::vector<std::string> known;
    for (Port &port : ports) {
        if (port.name == name)
            return bind_shape(port, sizes, symbols);
        known.push_back(port.name);
        for (size_t axis = 0; port.sizes && axis < port.sizes->size(); axis++)
            if (is_symbolic(port, axis))
                known.push_back(symbol_at(port, axis));
    }
    if (!std::ranges::contains(known, name))
        fail("the model has no input or symbolic size {}{}", in_quotes(name),
             suggestion_or_list(name, known));
    if (sizes.size() != 1)
        fail("{} is one size, not a shape", in_quotes(name));
    if (const Int bound = symbols.emplace(name, sizes[0]).first->second; bound != sizes[0])
        fail("--shape makes {} both {} and {}", in_quotes(name), bound, sizes[0]);
}

} // namespace

BoundInputs bind_inputs(const File &file, const LoadOptions &options, bool apart)
{
    std::vector<Port> ports = file.inputs;
    Symbols symbols;
    for (const std::string &option : options.shapes)
        apply_shape_option(option, ports, symbols);
    BoundInputs bound;
    for (Port &port : ports) {
        auto given = options.array_shapes.end();
        for (const std::string &name : {port.name, identifier(port.name), ports.size() == 1 ? "" : port.name})
            given = given == options.array_shapes.end() ? options.array_shapes.find(name) : given;
        if (given == options.array_shapes.end() || (port.sizes && port.sizes->size() != given->second.size()))
            continue;
        Sizes sizes = given->second;
        if (apart && (!port.sizes || sizes.size() < 2 || !is_symbolic(port, 0) ||
                      sizes[0] != bound.images.value_or(sizes[0])))
            fail("the input {} has no batch axis in common with the others", in_quotes(port.name));
        if (apart)
            bound.images = std::exchange(sizes[0], 1);
        bind_shape(port, sizes, symbols);
    }

    std::set<std::string> open;
    for (const Port &port : ports) {
        if (!port.sizes)
            fail("the input {} has no shape; give it one, as in --shape {}=1x3x224x224", in_quotes(port.name),
                 printable(port.name));
        if (port.sizes->size() > 1 && is_symbolic(port, 0))
            symbols.emplace(symbol_at(port, 0), 1);
        Sizes &sizes = bound.sizes.emplace_back();
        for (size_t axis = 0; axis < port.sizes->size(); axis++) {
            if (is_symbolic(port, axis) && !symbols.contains(symbol_at(port, axis)))
                open.insert(printable(symbol_at(port, axis)));
            else
                sizes.push_back(is_symbolic(port, axis) ? symbols[symbol_at(port, axis)]
                                                        : std::get<Int>((*port.sizes)[axis]));
        }
    }
    if (!open.empty())
        fail("the model leaves these sizes open: {}. Give each a value, as in --shape {}=224",
             fmt::join(open, ", "), *open.begin());
    return bound;
}

} // namespace ingot::onnx_import
