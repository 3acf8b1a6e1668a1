#include "language/parse.h"

#include <algorithm>

namespace ingot {
namespace {

constexpr Location top{1, 1};

std::vector<const Statement *> all_of_kind(const std::vector<Statement> &statements, std::string_view name)
{
    std::vector<const Statement *> found;
    for (const Statement &statement : statements)
        if (statement.syntax->name == name)
            found.push_back(&statement);
    if (found.empty())
        fail_at(top, "the graph has no {}", name);
    return found;
}

std::vector<const Statement::Value *> tensors_read(const Statement &statement)
{
    std::vector<const Statement::Value *> tensors;
    for (const KeySyntax &key : statement.syntax->keys)
        if (key.type == ValueType::Tensor && statement.has(key.name))
            tensors.push_back(&statement[key.name]);
    return tensors;
}

class Connector {
public:
    explicit Connector(const std::vector<Statement> &statements)
    {
        for (const Statement &statement : statements) {
            if (statement.syntax->operation == nullptr)
                continue;
            const Statement::Value &name = statement["ToTensor"];
            const auto [entry, added] = layers_.try_emplace(name.text, Layer{&statement});
            if (!added)
                fail_at(name.where, "{} is written twice; the first time is on line {}", name.text,
                        entry->second.statement->where.line);
        }
    }

    /// Adds the node that writes a tensor after all that it needs. It keeps its own stack, because a
    /// chain of layers can be deeper than the program's.
    NodeId add(const Statement::Value &tensor, Graph &graph)
    {
        std::vector<Layer *> path = {&find(tensor)};
        while (!path.empty()) {
            Layer &layer = *path.back();
            layer.visited = true;
            if (Layer *input = first_missing_input(layer)) {
                path.push_back(input);
                continue;
            }
            if (!layer.id) {
                layer.id = graph.nodes.size();
                graph.nodes.push_back(make_node(*layer.statement));
            }
            path.pop_back();
        }
        return *find(tensor).id;
    }

private:
    struct Layer {
        const Statement *statement;
        bool visited = false;
        std::optional<NodeId> id;
    };

    Layer &find(const Statement::Value &tensor)
    {
        const auto found = layers_.find(tensor.text);
        if (found != layers_.end())
            return found->second;
        std::vector<std::string> names;
        for (const auto &[name, layer] : layers_)
            names.push_back(name);
        fail_at(tensor.where, "nothing writes {}{}", tensor.text, suggestion(tensor.text, names));
    }

    Layer *first_missing_input(const Layer &layer)
    {
        for (const Statement::Value *tensor : tensors_read(*layer.statement)) {
            Layer &input = find(*tensor);
            if (input.id)
                continue;
            if (input.visited)
                fail_at(tensor->where, "{} depends on itself; a graph may have no cycle", tensor->text);
            return &input;
        }
        return nullptr;
    }

    Node make_node(const Statement &statement)
    {
        Node node{statement["ToTensor"].text, statement.syntax->name, statement.syntax->operation(statement)};
        node.where = statement.where;
        for (const Statement::Value *tensor : tensors_read(statement))
            node.inputs.push_back(*find(*tensor).id);
        for (const auto &[key, value] : statement.values)
            node.keys[key] = value.where;
        return node;
    }

    std::map<std::string, Layer> layers_;
};

void mark_output(Node &node, Location where)
{
    if (node.is<op::Input>())
        fail_at(where, "{} is an Input, so it cannot be an Output too", node.name);
    if (node.is_output)
        fail_at(where, "{} is an Output twice", node.name);
    node.is_output = true;
}

void check_all_used(const Graph &graph)
{
    const std::vector<int> uses = graph.uses();
    for (NodeId id = 0; id < graph.nodes.size(); id++)
        if (uses[id] == 0)
            fail_at(graph[id].at("ToTensor"), "{} leads to no Output; use it or remove it", graph[id].name);
}

} // namespace

Graph connect(const std::vector<Statement> &statements)
{
    const auto configs = all_of_kind(statements, "Config");
    if (configs.size() > 1)
        fail_at(configs[1]->where, "a graph has one Config; the first is on line {}", configs[0]->where.line);
    all_of_kind(statements, "Input");
    const auto outputs = all_of_kind(statements, "Output");

    Graph graph{.config = read_config(*configs[0])};
    Connector connector(statements);
    for (const Statement &statement : statements)
        if (statement.syntax->operation != nullptr)
            connector.add(statement["ToTensor"], graph);
    for (const Statement *output : outputs) {
        const Statement::Value &tensor = (*output)["FromTensor"];
        mark_output(graph.nodes[connector.add(tensor, graph)], tensor.where);
    }
    check_all_used(graph);
    return graph;
}

} // namespace ingot
