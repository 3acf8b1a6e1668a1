#include "onnx/import.h"

#include "onnx/batch.h"
#include "onnx/inputs.h"
#include "onnx/operators.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <set>

namespace ingot::onnx_import {
namespace {

constexpr Int oldest_opset = 7; // earlier ones broadcast by other rules

const std::vector<Operator> &operators()
{
    static const std::vector<Operator> table = [] {
        std::vector<Operator> all;
        for (const auto part : {window_operators, resample_operators, matrix_operators, elementwise_operators,
                                shape_operators, constant_operators})
            std::ranges::move(part(), std::back_inserter(all));
        return all;
    }();
    return table;
}

/// Why an operator does not take an attribute, or nothing if it does.
std::string attribute_problem(const Operator &row, const std::string &name, const Attribute &attribute)
{
    for (const std::string_view entry : split(row.attributes, ' ')) {
        if (entry == name)
            return "";
        if (!entry.starts_with(name + "="))
            continue;
        const std::string value = match(
            attribute, [](Int number) { return std::to_string(number); },
            [](const std::string &text) { return text; }, [](const auto &) { return std::string("?"); });
        const bool known = std::ranges::count(split(entry.substr(name.size() + 1), '|'), value) > 0;
        return known ? "" : fmt::format("{}={} is not supported", name, in_quotes(value));
    }
    return fmt::format("the attribute {} is not supported", in_quotes(name));
}

class Importer {
public:
    Importer(const LoadOptions &options, const File &file, bool apart)
        : options_(options), file_(file), apart_(apart)
    {
    }

    Model run()
    {
        const std::string origin = std::filesystem::path(options_.path).filename();
        if (file_.opset < oldest_opset && !file_.nodes.empty())
            problems_[fmt::format("it has opset {}, and the oldest supported is {}", file_.opset,
                                  oldest_opset)];
        for (const auto &[name, array] : file_.initializers)
            values_[name] = {array};
        const BoundInputs bound = bind_inputs(file_, options_, apart_);
        add_inputs(bound);
        for (const FileNode *node : needed_nodes())
            if (const Operator *row = check(*node))
                convert(*node, *row);
        for (const Port &port : file_.outputs)
            add_output(port);
        if (!problems_.empty())
            fail("{} cannot be imported:{}", printable(origin), list_problems());
        Model model = builder_.finish(options_.prefix, options_.max_batch, origin);
        model.images = bound.images;
        return model;
    }

private:
    bool batched() const { return apart_ || options_.max_batch.value_or(1) > 1; }

    void add_inputs(const BoundInputs &bound)
    {
        for (size_t i = 0; i < file_.inputs.size(); i++) {
            const Port &port = file_.inputs[i];
            const Sizes &sizes = bound.sizes[i];
            if (port.type != "float" || (batched() && (sizes.empty() || sizes[0] != 1))) {
                problems_[port.type != "float"
                              ? fmt::format("the input {} is {}, but tensors can only be float32",
                                            in_quotes(port.name), port.type)
                              : fmt::format(
                                    "the input {} has no batch axis, open or of size 1, for --max-batch",
                                    in_quotes(port.name))];
                unknown_.insert(port.name);
                continue;
            }
            const LayerId layer =
                builder_.add("Input", "Shape=" + Shape{natural(sizes)}.text(), {}, natural(sizes));
            if (batched() && port.sizes && std::holds_alternative<std::string>(port.sizes->front()))
                watch_.emplace();
            builder_.arguments[layer] = {port.name, sizes};
            values_[port.name] = value_of(layer, sizes);
        }
    }

    std::vector<const FileNode *> needed_nodes()
    {
        for (const Port &port : file_.outputs)
            needed_.insert(port.name);
        std::vector<const FileNode *> nodes;
        for (std::size_t i = file_.nodes.size(); i-- > 0;)
            if (const FileNode *node = &file_.nodes[i];
                std::ranges::any_of(node->outputs, [&](const std::string &name) {
                    return !name.empty() && needed_.contains(name);
                })) {
                nodes.push_back(node);
                needed_.insert(node->inputs.begin(), node->inputs.end());
            }
        std::ranges::reverse(nodes);
        return nodes;
    }

    void note(const FileNode &node, const std::string &cause)
    {
        problems_[fmt::format("{}: {}", printable(node.op.substr(0, 100)), cause)].push_back(node.name);
        unknown_.insert_range(node.outputs);
    }

    /// What can be checked even where an earlier problem has left the inputs unknown.
    const Operator *check(const FileNode &node)
    {
        const Operator *row = find_named(operators(), node.op);
        bool usable = row != nullptr;
        if (row == nullptr)
            note(node, "the operator is not supported");
        for (const auto &[name, attribute] : node.attributes)
            if (const std::string problem = row == nullptr ? "" : attribute_problem(*row, name, attribute);
                !problem.empty()) {
                note(node, problem);
                usable = false;
            }
        if (usable && std::ranges::any_of(node.inputs, [&](const std::string &name) {
                return !name.empty() && unknown_.contains(name);
            })) {
            unknown_.insert_range(node.outputs);
            usable = false;
        }
        return usable ? row : nullptr;
    }

    const Value &find(const std::string &name) const
    {
        const auto found = values_.find(name);
        if (found == values_.end())
            fail("nothing before it defines {}", in_quotes(name));
        if (found->second.type == Type::Other)
            fail("{} has an unsupported type", in_quotes(name));
        return found->second;
    }

    void convert(const FileNode &node, const Operator &row)
    {
        try {
            Call call{node, {}, builder_, file_.opset, batched()};
            for (const std::string &name : node.inputs)
                call.inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
            builder_.current_name = node.outputs.front();
            const LayerId first_layer = builder_.layers.size();
            const std::vector<Value> results = row.convert(call);
            if (watch_)
                watch_->follow(call, row, results);
            for (size_t i = 0; i < node.outputs.size(); i++) {
                if (node.outputs[i].empty() || !needed_.contains(node.outputs[i]))
                    continue;
                if (i >= results.size())
                    fail("its output {} is not supported", i);
                const Value &result = values_[node.outputs[i]] = results[i];
                if (!result.is_constant() && result.type != Type::Other) {
                    builder_.tensors[node.outputs[i]] = result.layer;
                    if (result.layer >= first_layer)
                        builder_.layers[result.layer].name = node.outputs[i];
                }
                if (batched() && !result.is_constant() && result.type != Type::Other &&
                    (result.rank() == 0 || result.sizes[0] != 1))
                    fail("its result has lost the batch axis, so images cannot run apart");
            }
        } catch (const UserError &error) {
            note(node, error.what());
        }
    }

    void add_output(const Port &port)
    {
        if (unknown_.contains(port.name))
            return;
        try {
            if (find(port.name).type != Type::Float ||
                (port.type != "float" && port.type != "undefined" && port.type != "no tensor"))
                fail("tensors can only be float32");
            if (watch_)
                watch_->check_data(port.name, find(port.name));
            builder_.mark_output(port.name, find(port.name));
        } catch (const UserError &error) {
            problems_[fmt::format("the output {}: {}", in_quotes(port.name), error.what())];
        }
    }

    std::string list_problems() const
    {
        std::string text;
        for (const auto &[cause, nodes] : problems_) {
            text += "\n  " + cause;
            if (!nodes.empty())
                text += fmt::format(" (node {}{})", in_quotes(nodes.front()),
                                    nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
        }
        return text;
    }

    const LoadOptions &options_;
    const File &file_;
    bool apart_;
    Builder builder_;
    std::optional<BatchWatch> watch_; ///< if images run apart, and the model leaves their number open
    std::map<std::string, Value> values_;
    std::set<std::string> needed_, unknown_;
    std::map<std::string, std::vector<std::string>> problems_; ///< the nodes that have each
};

} // namespace
} // namespace ingot::onnx_import

ingot::Model ingot::import_onnx(const LoadOptions &options)
{
    using namespace onnx_import;
    const File file = read_onnx(options.path);
    // Arrays of several images run as a batch, unless the model turns out to mix its images.
    if (std::ranges::any_of(options.array_shapes, [](const auto &entry) {
            return entry.second.size() > 1 && entry.second[0] > 1;
        })) {
        try {
            return Importer(options, file, true).run();
        } catch (const UserError &) { // NOLINT(bugprone-empty-catch): the import below reports it
        }
    }
    return Importer(options, file, false).run();
}
