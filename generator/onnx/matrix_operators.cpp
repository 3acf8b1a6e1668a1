// Operators that sum along an axis.

#include "onnx/operators.h"

#include <set>

namespace ingot::onnx_import {
namespace {

/// x is [groups, rows, inputs], and the constant weights are [groups, outputs, inputs].
Value multiply(const Call &call, const Value &x, const Value &weights, const std::vector<double> &biases)
{
    Builder &builder = call.builder;
    const Int groups = x.sizes[0], rows = x.sizes[1], inputs = x.sizes[2], outputs = weights.sizes[1];
    if (weights.sizes[2] != inputs || outputs == 0)
        fail("rows of {} cannot multiply columns of {}", inputs, weights.sizes[2]);
    const Fields fields = {{"Weights", *weights.values},
                           {"Biases", repeated(biases, groups * outputs / std::ssize(biases))}};
    if (groups * rows == 1)
        return value_of(builder.add("FullyConnected", fmt::format("ToChannels={}", outputs),
                                    {builder.stored(x)}, {outputs, 1, 1}, fields),
                        {1, 1, outputs});
    const LayerId columns = builder.shaped(transposed(call, x, {0, 2, 1}), {groups * inputs, 1, rows});
    const LayerId result = builder.add(
        "Conv", fmt::format("ToChannels={} FilterH=1 FilterW=1 Groups={}", groups * outputs, groups),
        {columns}, {groups * outputs, 1, rows}, fields);
    return transposed(call, value_of(result, {groups, outputs, rows}), {0, 2, 1});
}

Value gemm(const Call &call)
{
    const bool transpose_a = call.integer("transA", 0) != 0;
    if (call[0].rank() == 0 || (transpose_a && call[0].rank() != 2) || call.constant(1).rank() != 2)
        fail("it takes two matrices");
    call.axis(call[0], transpose_a ? 0 : -1);
    const Value x = transpose_a ? transposed(call, call[0], {1, 0}) : call[0];
    const auto times = [&](const char *factor, const Value &value) {
        return call.real(factor, 1) == 1
                   ? value
                   : arithmetic(call, "Mul", value, scalar_constant(call.real(factor, 1)));
    };
    const Value weights =
        times("alpha", call.integer("transB", 0) != 0 ? call[1] : transposed(call, call[1], {1, 0}));
    const Int rows = x.span(0, x.rank() - 1), outputs = weights.sizes[0];
    Sizes sizes = x.sizes;
    sizes.back() = outputs;
    const Value added = call.has(2) ? times("beta", call[2]) : scalar_constant(0);
    const bool is_bias = added.is_constant() && broadcast(added.sizes, {1, outputs}) == Sizes{1, outputs};
    const Value result = multiply(call, x.reshaped({1, rows, x.sizes.back()}),
                                  weights.reshaped({1, outputs, weights.sizes[1]}),
                                  is_bias ? *added.values : std::vector<double>{0})
                             .reshaped(sizes);
    return is_bias ? result : arithmetic(call, "Add", result, added);
}

/// Swaps the last two axes.
Value flipped(const Call &call, const Value &x)
{
    std::vector<Int> order = count_up(x.rank());
    std::swap(order.end()[-1], order.end()[-2]);
    return transposed(call, x, order);
}

/// x times the transpose of the weights. Both have two axes or more.
Value multiply_stacks(const Call &call, const Value &x, const Value &weights)
{
    const auto stack = [](const Value &v) { return Sizes(v.sizes.begin(), v.sizes.end() - 2); };
    const std::optional<Sizes> both = broadcast(stack(x), stack(weights));
    if (!both)
        fail("its stacks of matrices do not broadcast");
    const auto stacked = [&](Int rows, Int columns) {
        Sizes sizes = *both;
        sizes.insert(sizes.end(), {rows, columns});
        return sizes;
    };
    const Int rows = x.sizes.end()[-2], inputs = x.sizes.back(), outputs = weights.sizes.end()[-2],
              depth = weights.sizes.back();
    const Int groups = product(stack(weights)) == 1 ? 1 : product(*both);
    const Value all_weights = groups == 1 ? weights : expanded(call, weights, stacked(outputs, depth));
    const Value all_rows = expanded(call, x, stacked(rows, inputs))
                               .reshaped({groups, groups == 1 ? product(*both) * rows : rows, inputs});
    return multiply(call, all_rows, all_weights.reshaped({groups, outputs, depth}), {0})
        .reshaped(stacked(rows, outputs));
}

Value matmul(const Call &call)
{
    const Value &a = call[0], &b = call[1];
    if (a.rank() == 0 || b.rank() == 0 || (!a.is_constant() && !b.is_constant()))
        fail("one of its two matrices must be a constant");
    call.axis(a, -1);
    call.axis(b, b.rank() == 1 ? 0 : -2);
    const Value left = a.rank() == 1 ? a.reshaped({1, a.elements()}) : a;
    const Value right = b.rank() == 1 ? b.reshaped({1, b.elements()}) : flipped(call, b);
    const Value result = b.is_constant() ? multiply_stacks(call, left, right)
                                         : flipped(call, multiply_stacks(call, right, left));
    if (result.rank() > (b.is_constant() ? left : right).rank())
        call.axis(b.is_constant() ? a : b, 0);
    Sizes sizes = result.sizes;
    if (a.rank() == 1)
        sizes.erase(sizes.end() - 2);
    if (b.rank() == 1)
        sizes.pop_back();
    return result.reshaped(sizes);
}

Value softmax(const Call &call, const char *keys)
{
    // Before opset 13 it covered every axis from the named one on.
    const Value &x = call[0];
    const Int axis = call.axis(x, call.integer("axis", call.opset < 13 ? 1 : -1)),
              end = call.opset < 13 ? x.rank() : axis + 1;
    const Value front =
        transposed(call, x.reshaped({x.span(0, axis), x.span(axis, end), x.span(end, x.rank())}), {1, 0, 2});
    const Value result =
        call.builder.same_shape("Softmax", keys, value_of(call.builder.along(front, 0).first, front.sizes));
    return transposed(call, result, {1, 0, 2}).reshaped(x.sizes);
}

/// Reduces the middle axis of three, by pooling.
Value pool_middle(const Call &call, Value x, const std::string &kind)
{
    Builder &builder = call.builder;
    if (x.sizes[0] == 1)
        x = transposed(call, x, {2, 1, 0});
    const Sizes shape = {x.sizes[0], 1, x.sizes[2]};
    if (x.sizes[2] > 1)
        return value_of(builder.add("Pooling", fmt::format("Kind={} FilterH={} FilterW=1", kind, x.sizes[1]),
                                    {builder.shaped(x, x.sizes)}, shape),
                        shape);
    LayerId input = builder.stored(x);
    if (builder.layers[input].shape.size() != 3 || builder.layers[input].shape[0] != x.sizes[0])
        input = builder.shaped(x, {x.sizes[0], 1, x.sizes[1]});
    return value_of(builder.add("Pooling", "Kind=" + kind + "Global", {input}, shape), shape);
}

Value reduce(const Call &call, const std::string &kind, const std::vector<Int> &axes, bool keep)
{
    Value x = call[0];
    std::set<Int> reduced;
    for (const Int axis : axes)
        reduced.insert(call.axis(x, axis));
    Sizes dropped;
    for (Int first = 0, end = 1; first < x.rank(); first = end++) {
        if (!reduced.contains(first)) {
            dropped.push_back(x.sizes[first]);
            continue;
        }
        while (reduced.contains(end))
            end++;
        Sizes sizes = x.sizes;
        std::fill(sizes.begin() + first, sizes.begin() + end, 1);
        const Int count = x.span(first, end);
        if (count != 1)
            x = pool_middle(call, x.reshaped({x.span(0, first), count, x.span(end, x.rank())}),
                            kind == "Max" ? "Max" : "Avg")
                    .reshaped(sizes);
        if (count != 1 && kind == "Sum")
            x = arithmetic(call, "Mul", x, scalar_constant(real(count)));
    }
    return keep ? x : x.reshaped(dropped);
}

Operator reduction(const char *name, const char *kind)
{
    return {name, "axes keepdims noop_with_empty_axes", single([kind](const Call &call) {
                std::vector<Int> axes = call.integers("axes", 1).value_or(Sizes{});
                if (axes.empty() && call.integer("noop_with_empty_axes", 0) == 0)
                    axes = count_up(call[0].rank());
                return reduce(call, kind, axes, call.integer("keepdims", 1) != 0);
            })};
}

Operator global_pool(const char *name, const char *kind)
{
    return {name, "", single([kind](const Call &call) {
                std::vector<Int> axes = count_up(call[0].rank());
                std::erase_if(axes, [](Int axis) { return axis < 2; });
                return reduce(call, kind, axes, true);
            })};
}

} // namespace

std::vector<Operator> matrix_operators()
{
    return {
        {"Gemm", "alpha beta transA transB", single(gemm)},
        {"MatMul", "", single(matmul)},
        {"Softmax", "axis", single([](const Call &call) { return softmax(call, ""); })},
        {"LogSoftmax", "axis", single([](const Call &call) { return softmax(call, "Log=Yes"); })},
        reduction("ReduceMean", "Avg"),
        reduction("ReduceMax", "Max"),
        reduction("ReduceSum", "Sum"),
        global_pool("GlobalAveragePool", "Avg"),
        global_pool("GlobalMaxPool", "Max"),
    };
}

} // namespace ingot::onnx_import
