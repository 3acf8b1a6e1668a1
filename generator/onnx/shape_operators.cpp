// Operators that only move elements.

#include "onnx/operators.h"

#include <set>

namespace ingot::onnx_import {
namespace {

std::vector<Int> required(const Call &call, const std::string &name, size_t input)
{
    const std::optional<std::vector<Int>> numbers = call.integers(name, input);
    if (!numbers)
        fail("it has no {}", name);
    return *numbers;
}

Value reshape(const Call &call)
{
    const Value &x = call[0];
    Sizes sizes = required(call, "shape", 1);
    for (Int i = 0; i < std::ssize(sizes) && i < x.rank(); i++)
        if (sizes[i] == 0 && call.integer("allowzero", 0) == 0)
            sizes[i] = x.sizes[i];
    if (const auto free = std::ranges::find(sizes, -1); free != sizes.end()) {
        *free = 1;
        *free = x.elements() / std::max<Int>(1, product(sizes));
    }
    return x.reshaped(sizes);
}

Value flatten(const Call &call)
{
    const Value &x = call[0];
    const Int given = call.integer("axis", 1), axis = given == x.rank() ? given : call.axis(x, given);
    return x.reshaped({x.span(0, axis), x.span(axis, x.rank())});
}

Value squeeze(const Call &call)
{
    const Value &x = call[0];
    std::set<Int> named;
    for (const Int axis : call.integers("axes", 1).value_or(Sizes{}))
        named.insert(call.axis(x, axis));
    Sizes sizes;
    for (Int axis = 0; axis < x.rank(); axis++)
        if (named.empty() ? x.sizes[axis] != 1 : !named.contains(axis))
            sizes.push_back(x.sizes[axis]);
    if (named.empty() && x.rank() > 0)
        call.axis(x, 0);
    return x.reshaped(sizes);
}

Value unsqueeze(const Call &call)
{
    const std::vector<Int> axes = required(call, "axes", 1);
    Value result = call[0];
    result.sizes.assign(call[0].sizes.size() + axes.size(), -1);
    for (const Int axis : axes)
        result.sizes[call.axis(result, axis)] = 1;
    for (const Int size : call[0].sizes)
        *std::ranges::find(result.sizes, -1) = size;
    return call[0].reshaped(result.sizes);
}

Value transpose_operator(const Call &call)
{
    std::vector<Int> reversed = count_up(call[0].rank());
    std::ranges::reverse(reversed);
    const std::vector<Int> order = call.integers("perm").value_or(reversed);
    if (!std::ranges::is_permutation(order, reversed))
        fail("perm is not a permutation of the axes");
    if (!order.empty() && order[0] != 0)
        call.axis(call[0], 0);
    return transposed(call, call[0], order);
}

Value slice_operator(const Call &call)
{
    const std::vector<Int> starts = required(call, "starts", 1), ends = required(call, "ends", 2);
    const std::vector<Int> axes = call.integers("axes", 3).value_or(count_up(std::ssize(starts)));
    const std::vector<Int> steps = call.integers("steps", 4).value_or(Sizes(starts.size(), 1));
    if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size() ||
        std::ranges::contains(steps, 0))
        fail("starts, ends, axes and steps do not match");
    Value x = call[0];
    for (size_t i = 0; i < starts.size(); i++) {
        const bool whole_axis = starts[i] == 0 && steps[i] == 1 && ends[i] >= INT32_MAX;
        const Int axis = call.axis(x, axes[i], !whole_axis), size = x.sizes[axis],
                  back = steps[i] < 0 ? 1 : 0;
        const Int start =
            std::max<Int>(0, std::min(starts[i] < 0 ? starts[i] + size : starts[i], size - back));
        const Int end = std::max(-back, std::min(ends[i] < 0 ? ends[i] + size : ends[i], size - back));
        const Int length = size == 0 ? 0 : std::max<Int>(0, back == 1 ? start - end : end - start);
        x = sliced(call, x, axis, start, ceil_div(length, std::abs(steps[i])), steps[i]);
    }
    return x;
}

std::vector<Value> split(const Call &call)
{
    const Value &x = call[0];
    const Int axis = call.axis(x, call.integer("axis", 0)), size = x.sizes[axis],
              parts = std::ssize(call.node.outputs);
    Sizes even(parts, ceil_div(size, parts));
    even.back() = size - (parts - 1) * even.front();
    const Sizes counts = call.integers("split", 1).value_or(even);
    if (call.integer("num_outputs", parts) != parts || std::ssize(counts) != parts ||
        std::ranges::min(counts) < 0 || std::ranges::fold_left(counts, Int{0}, std::plus()) != size)
        fail("its parts do not add up to {}", size);
    std::vector<Value> results;
    Int start = 0;
    for (const Int count : counts)
        results.push_back(sliced(call, x, axis, std::exchange(start, start + count), count, 1));
    return results;
}

Value joined(const Call &call, const Value &a, const Value &b, Int axis)
{
    if (a.elements() == 0 || b.elements() == 0)
        return a.elements() == 0 ? b : a;
    Sizes sizes = a.sizes;
    sizes[axis] = b.rank() == a.rank() ? b.sizes[axis] : -1;
    if (sizes != b.sizes)
        fail("[{}] and [{}] differ on more than axis {}", fmt::join(a.sizes, ", "), fmt::join(b.sizes, ", "),
             axis);
    sizes[axis] += a.sizes[axis];
    if (a.is_constant() && b.is_constant())
        return make_constant(sizes, a.type, map_indices<double>(checked_constant(sizes), [&](Index index) {
                                 const Value &part = index[axis] < a.sizes[axis] ? a : b;
                                 index[axis] -= &part == &a ? 0 : a.sizes[axis];
                                 return (*part.values)[flat_index(part.sizes, index)];
                             }));
    const auto [first, own_axis] = call.builder.along(a, axis);
    Sizes shape = call.builder.layers[first].shape;
    shape[own_axis] = b.sizes[axis];
    const LayerId second = call.builder.shaped(b, shape);
    shape[own_axis] = sizes[axis];
    return value_of(call.builder.add("Concat", own_axis == 0 ? "" : fmt::format("Axis={}", own_axis),
                                     {first, second}, shape),
                    sizes);
}

Value concat(const Call &call)
{
    Value result = call[0];
    for (size_t i = 1; i < call.inputs.size(); i++) {
        call.axis(call[i], call.integer("axis", 0));
        result = joined(call, result, call[i], call.axis(result, call.integer("axis", 0)));
    }
    return result;
}

Int checked_index(Int index, Int size)
{
    if (index < -size || index >= size)
        fail("index {} is out of range for a size of {}", index, size);
    return index < 0 ? index + size : index;
}

/// Replaces an axis with `places`, whose elements `indices` pick from it. Each run of evenly spaced indices
/// is a slice.
Value gathered(const Call &call, const Value &x, Int axis, const std::vector<Int> &indices,
               const Sizes &places)
{
    constexpr size_t most_runs = 4096;
    Value result = sliced(call, x, axis, 0, 0, 1);
    for (size_t first = 0, end = 1, runs = 0; first < indices.size(); first = end++) {
        const Int step = end < indices.size() ? indices[end] - indices[first] : 1;
        while (end < indices.size() && indices[end] - indices[end - 1] == step)
            end++;
        if (++runs > most_runs)
            fail("its indices make more than {} runs", most_runs);
        result = joined(call, result,
                        sliced(call, x, axis, indices[first], static_cast<Int>(end - first), step), axis);
    }
    Sizes sizes = x.sizes;
    sizes.insert_range(sizes.erase(sizes.begin() + axis), places);
    return result.reshaped(sizes);
}

Value gather(const Call &call)
{
    const Value &x = call[0];
    const Int axis = call.axis(x, call.integer("axis", 0));
    std::vector<Int> indices = required(call, "indices", 1);
    for (Int &index : indices)
        index = checked_index(index, x.sizes[axis]);
    return gathered(call, x, axis, indices, call[1].sizes);
}

/// The axes that an index has coordinates for become one.
Value gather_nd(const Call &call)
{
    const Value &x = call[0];
    const std::vector<Int> coordinates = required(call, "indices", 1);
    const Sizes &given = call[1].sizes;
    if (call.integer("batch_dims", 0) != 0 || given.empty() || given.back() < 1 || given.back() > x.rank())
        fail("it takes no batch_dims, and indices of 1 to {} coordinates", x.rank());
    const Int depth = given.back();
    std::vector<Int> indices(std::ssize(coordinates) / depth);
    for (Int i = 0; i < std::ssize(coordinates); i++)
        indices[i / depth] =
            indices[i / depth] * x.sizes[i % depth] + checked_index(coordinates[i], x.sizes[i % depth]);
    Sizes merged(x.sizes.begin() + depth - 1, x.sizes.end());
    merged.front() = x.span(0, depth);
    return gathered(call, x.reshaped(merged), call.axis(x, 0), indices, {given.begin(), given.end() - 1});
}

Value expand_operator(const Call &call)
{
    const std::optional<Sizes> sizes = broadcast(call[0].sizes, required(call, "shape", 1));
    if (!sizes)
        fail("its input does not broadcast to its shape");
    if (std::ssize(*sizes) != call[0].rank() && call.batched && !call[0].is_constant())
        call.axis(call[0], 0);
    return expanded(call, call[0], *sizes);
}

Value tile(const Call &call)
{
    const std::vector<Int> repeats = required(call, "repeats", 1);
    Value x = call[0];
    if (std::ssize(repeats) != x.rank())
        fail("repeats does not match the rank");
    for (Int axis = 0; axis < x.rank(); axis++) {
        const Int outer = x.span(0, axis), inner = x.span(axis, x.rank());
        Sizes sizes = x.sizes;
        sizes[axis] = product({sizes[axis], repeats[axis]});
        x = expanded(call, x.reshaped({outer, 1, inner}), {outer, repeats[axis], inner}).reshaped(sizes);
    }
    return x;
}

Value depth_to_space(const Call &call)
{
    const Sizes &in = call[0].sizes;
    const Int b = call.integer("blocksize", 0);
    if (in.size() != 4 || b < 1 || b > in[1])
        fail("it takes four axes, and a blocksize that divides the channels");
    const Int c = in[1] / (b * b);
    const Value moved =
        call.text("mode", "DCR") == "DCR"
            ? transposed(call, call[0].reshaped({in[0], b, b, c, in[2], in[3]}), {0, 3, 4, 1, 5, 2})
            : transposed(call, call[0].reshaped({in[0], c, b, b, in[2], in[3]}), {0, 1, 4, 2, 5, 3});
    return moved.reshaped({in[0], c, in[2] * b, in[3] * b});
}

} // namespace

Value transposed(const Call &call, const Value &x, const std::vector<Int> &order)
{
    const Sizes sizes = permuted(x.sizes, order);
    // Axes of size 1 go anywhere for free.
    Sizes shape;
    std::vector<Int> kept;
    std::ranges::copy_if(x.sizes, std::back_inserter(shape), [](Int size) { return size != 1; });
    for (const Int axis : order)
        if (x.sizes[axis] != 1)
            kept.push_back(axis - std::count(x.sizes.begin(), x.sizes.begin() + axis, 1));
    if (std::ranges::is_sorted(kept))
        return x.reshaped(sizes);
    if (x.is_constant())
        return make_constant(sizes, x.type, transpose(*x.values, x.sizes, order));
    return value_of(call.builder.add("Transpose", fmt::format("Order={}", fmt::join(kept, ",")),
                                     {call.builder.shaped(x, shape)}, permuted(shape, kept)),
                    sizes);
}

Value sliced(const Call &call, const Value &x, Int axis, Int start, Int count, Int step)
{
    Sizes sizes = x.sizes;
    sizes[axis] = count;
    step = count > 1 ? step : 1;
    if (sizes == x.sizes && step == 1)
        return x;
    if (count == 0)
        return make_constant(sizes, x.type, {});
    if (x.is_constant())
        return make_constant(checked_constant(sizes), x.type,
                             slice(*x.values, x.sizes, axis, start, count, step));
    const auto [input, own_axis] = call.builder.along(x, axis);
    Sizes shape = call.builder.layers[input].shape;
    shape[own_axis] = count;
    const std::string keys = fmt::format("Axis={} Start={} Count={}{}", own_axis, start, count,
                                         step == 1 ? "" : fmt::format(" Step={}", step));
    return value_of(call.builder.add("Slice", keys, {input}, shape), sizes);
}

Value expanded(const Call &call, const Value &x, const Sizes &sizes)
{
    if (product(sizes) == x.elements())
        return x.reshaped(sizes);
    if (x.is_constant())
        return make_constant(sizes, x.type, expand(*x.values, x.sizes, checked_constant(sizes)));
    const Sizes shape = natural(sizes);
    return value_of(call.builder.add("Expand", "Shape=" + Shape{shape}.text(),
                                     {call.builder.shaped(x, natural(x.sizes))}, shape),
                    sizes);
}

std::vector<Operator> shape_operators()
{
    return {
        {"Reshape", "allowzero", single(reshape)},
        {"Flatten", "axis", single(flatten)},
        {"Squeeze", "axes", single(squeeze)},
        {"Unsqueeze", "axes", single(unsqueeze)},
        {"Transpose", "perm", single(transpose_operator)},
        {"Slice", "starts ends axes", single(slice_operator)},
        {"Split", "axis split num_outputs", split},
        {"Concat", "axis", single(concat)},
        {"Gather", "axis", single(gather)},
        {"GatherND", "batch_dims", single(gather_nd)},
        {"Expand", "", single(expand_operator)},
        {"Tile", "", single(tile)},
        {"DepthToSpace", "blocksize mode=DCR|CRD", single(depth_to_space)},
    };
}

} // namespace ingot::onnx_import
