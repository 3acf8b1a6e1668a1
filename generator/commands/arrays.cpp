#include "commands/arrays.h"

#include "support/files.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace ingot {
namespace {

bool is_input(const Node &node) { return node.is<op::Input>(); }

Sizes without_ones(Sizes sizes)
{
    std::erase(sizes, 1);
    return sizes;
}

/// How many images an array holds. Axes of size 1 do not matter.
Int count_images(const ModelWithInputs &loaded, const Node &node, const Sizes &given)
{
    const ModelTensor known = loaded.as_known(node);
    if (without_ones(given) == without_ones(known.sizes))
        return 1;
    // A model file says which sizes it takes. A graph takes any number of images.
    if (loaded.model.originals.empty() && !given.empty() &&
        without_ones({given.begin() + 1, given.end()}) == without_ones(known.sizes))
        return given[0];
    fail("the input {} is [{}], but its array is [{}]", in_quotes(known.name), fmt::join(known.sizes, ", "),
         fmt::join(given, ", "));
}

} // namespace

NamedFile split_option(const std::string &option)
{
    const size_t equals = option.find('=');
    return equals == std::string::npos ? NamedFile{"", option}
                                       : NamedFile{option.substr(0, equals), option.substr(equals + 1)};
}

NpyArray read_npy(const std::string &path)
{
    const MappedFile file(path);
    return in_file(path, [&] { return parse_npy(file.bytes()); });
}

const Node &ModelWithInputs::find(const std::string &name, bool (*candidate)(const Node &),
                                  std::string_view role) const
{
    std::vector<const Node *> nodes;
    std::vector<std::string> names;
    for (const Node &node : graph.nodes)
        if (candidate(node)) {
            nodes.push_back(&node);
            names.push_back(as_known(node).name);
        }
    if (const auto exact = std::ranges::find(names, name); exact != names.end())
        return *nodes[exact - names.begin()];
    const auto renamed = model.tensor_names.find(name);
    for (const Node *node : nodes)
        if (name.empty() ? nodes.size() == 1
                         : node->name == (renamed == model.tensor_names.end() ? name : renamed->second))
            return *node;
    names.resize(std::min<size_t>(names.size(), 1000));
    fail("the model has no {} {}{}", role, in_quotes(name), suggestion_or_list(name, names));
}

ModelTensor ModelWithInputs::as_known(const Node &node) const
{
    const auto original = model.originals.find(node.name);
    ModelTensor known =
        original == model.originals.end() ? ModelTensor{node.name, node.shape.sizes} : original->second;
    if (batch_axis)
        known.sizes.insert(known.sizes.begin(), images);
    else if (images != 1 && !known.sizes.empty())
        known.sizes[0] *= images;
    return known;
}

ModelWithInputs load_with_inputs(const Request &request, bool may_invent)
{
    LoadOptions options = request.load;
    std::map<std::string, NpyArray> arrays;
    for (const std::string &option : request.inputs) {
        const NamedFile file = split_option(option);
        if (!arrays.emplace(file.name, read_npy(file.path)).second)
            fail("--input gives {} twice", in_quotes(file.name));
        options.array_shapes[file.name] = arrays[file.name].sizes;
    }
    ModelWithInputs loaded{load_model(options)};
    loaded.graph = graph_of(loaded.model);
    Random random(1);
    if (const Interface interface = describe_interface(loaded.graph);
        !loaded.model.params && (may_invent || interface.fields.empty()))
        loaded.model.params = random_params(loaded.graph, interface, random);
    require_params(loaded.model);
    if (arrays.empty() && may_invent) {
        loaded.images = request.batch;
        loaded.inputs = random_inputs(loaded.graph, random, loaded.images);
        return loaded;
    }

    std::optional<Int> images = loaded.model.images;
    bool batch_axis = false;
    for (auto &[name, array] : arrays) {
        if (std::ranges::any_of(loaded.model.originals, [&, &name = name](const auto &entry) {
                return entry.second.name == name && !entry.second.used;
            }))
            continue;
        const Node &node = loaded.find(name, is_input, "input");
        const Int count = loaded.model.images ? *images : count_images(loaded, node, array.sizes);
        if (count != images.value_or(count))
            fail("the input {} has {} images, but another has {}", in_quotes(name), count, *images);
        images = count;
        batch_axis |=
            loaded.model.originals.empty() && (count != 1 || std::ssize(array.sizes) > node.shape.rank());
        loaded.inputs[node.name] = std::move(array.values);
    }
    loaded.images = images.value_or(1);
    loaded.batch_axis = batch_axis;
    for (const Node &node : loaded.graph.nodes)
        if (is_input(node) && (!loaded.inputs.contains(node.name) ||
                               std::ssize(loaded.inputs[node.name]) != loaded.images * node.shape.elements()))
            fail("give the input {} with --input {}=FILE.npy", in_quotes(loaded.as_known(node).name),
                 printable(loaded.as_known(node).name));
    return loaded;
}

} // namespace ingot
