#include "onnx/batch.h"

namespace ingot::onnx_import {
namespace {

[[noreturn]] void refuse(const std::string &name)
{
    fail("{} depends on the number of images, so they cannot run apart", in_quotes(name));
}

/// Whether this input gives the sizes of the result, with the batch's first.
bool gives_sizes(const FileNode &node, size_t input)
{
    return input == (node.op == "Resize" ? 3 : 1) &&
           (node.op == "Reshape" || node.op == "Expand" || node.op == "Resize");
}

} // namespace

void BatchWatch::follow(const Call &call, const Operator &row, const std::vector<Value> &results)
{
    if (std::ranges::all_of(results, &Value::is_constant))
        return fold_for_two(call, row, results);
    for (size_t i = 0; i < call.inputs.size(); i++) {
        if (call.has(i) && gives_sizes(call.node, i))
            check_sizes(call.node.inputs[i], call[i]);
        else if (call.has(i))
            check_data(call.node.inputs[i], call[i]);
    }
}

void BatchWatch::fold_for_two(Call call, const Operator &row, const std::vector<Value> &results)
{
    bool differs = false;
    for (size_t i = 0; i < call.inputs.size(); i++) {
        std::optional<Value> &input = call.inputs[i];
        if (const auto other = for_two_.find(call.node.inputs[i]); other != for_two_.end())
            input = other->second;
        else if (input && !input->is_constant() && (row.name == "Shape" || row.name == "Size"))
            input->sizes[0] = 2;
        else
            continue;
        differs = true;
    }
    const std::vector<Value> others = differs ? row.convert(call) : std::vector<Value>{};
    for (size_t i = 0; i < std::min(others.size(), call.node.outputs.size()); i++) {
        if (!others[i].is_constant())
            refuse(call.node.outputs[i]);
        if (others[i].sizes != results[i].sizes || *others[i].values != *results[i].values)
            for_two_.emplace(call.node.outputs[i], others[i]);
    }
}

void BatchWatch::check_data(const std::string &name, const Value &value) const
{
    const auto other = for_two_.find(name);
    if (other == for_two_.end())
        return;
    const Value &two = other->second;
    if (two.rank() == 0 || two.sizes[0] != 2 || *two.values != repeated(*value.values, 2))
        refuse(name);
}

void BatchWatch::check_sizes(const std::string &name, const Value &sizes) const
{
    if (sizes.elements() == 0)
        return;
    std::vector<double> wanted = *sizes.values;
    if (const auto other = for_two_.find(name); other != for_two_.end()) {
        wanted.front() = 2;
        if (*other->second.values != wanted)
            refuse(name);
    } else if (wanted.front() == 1 && std::ranges::contains(wanted, -1)) {
        fail("it joins the images along a later axis, so they cannot run apart");
    }
}

} // namespace ingot::onnx_import
