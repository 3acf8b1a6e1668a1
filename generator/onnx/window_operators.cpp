// Operators on the rows and columns of images. The graph has no axis for the images of one tensor,
// so they become more channels.

#include "onnx/operators.h"

#include "graph/limits.h"

namespace ingot::onnx_import {
namespace {

/// x as channels, rows and columns. A signal is one row.
Sizes image_of(const Value &x)
{
    if (x.rank() != 3 && x.rank() != 4)
        fail("it takes one or two spatial axes, not {}", x.rank() - 2);
    return {x.span(0, 2), x.rank() == 4 ? x.sizes[2] : 1, x.sizes.back()};
}

Value image_result(LayerId layer, const Value &x, const Sizes &shape)
{
    Sizes sizes = {x.sizes[0], shape[0] / x.sizes[0], shape[1], shape[2]};
    if (x.rank() == 3)
        sizes.erase(sizes.begin() + 2);
    return value_of(layer, sizes);
}

/// An attribute with `groups` values for each spatial axis, given for two axes.
Sizes spatial(const Call &call, const char *name, Int groups, const Sizes &fallback, Int unit)
{
    const Int axes = call[0].rank() - 2;
    Sizes values = call.integers(name).value_or(fallback.empty() ? Sizes(groups * axes, unit) : fallback);
    if (std::ssize(values) != groups * axes || std::ranges::min(values) < unit ||
        std::ranges::max(values) > limits::integer)
        fail("{} is [{}], which does not suit {} spatial axes", name, fmt::join(values, ", "), axes);
    for (Int i = 0; axes == 1 && i < groups; i++)
        values.insert(values.begin() + 2 * i, unit);
    return values;
}

Windows read_windows(const Call &call, const Sizes &filter)
{
    const Sizes sizes = spatial(call, "kernel_shape", 1, filter, 1), pads = spatial(call, "pads", 2, {}, 0);
    const Sizes strides = spatial(call, "strides", 1, {}, 1),
                dilations = spatial(call, "dilations", 1, {}, 1);
    if (call.integers("kernel_shape").value_or(filter) != filter || filter.empty())
        fail("kernel_shape is missing, or is not that of the weights");
    const bool automatic = call.text("auto_pad", "NOTSET") != "NOTSET";
    const auto window = [&](size_t i) {
        return op::Window{sizes[i],
                          strides[i],
                          dilations[i],
                          automatic ? 0 : pads[i],
                          automatic ? 0 : pads[2 + i],
                          !automatic && call.integer("ceil_mode", 0) != 0};
    };
    return {window(0), window(1)};
}

bool keeps_size(const Call &call) { return call.text("auto_pad", "").starts_with("SAME"); }

void share_padding(const Call &call, op::Window &window, Int total)
{
    window.before = call.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2;
    window.after = total - window.before;
}

/// Applies auto_pad, and gives the result's shape.
Sizes slide(const Call &call, Windows &windows, Int channels, const Sizes &image)
{
    Sizes shape = {channels};
    for (size_t i = 0; i < 2; i++) {
        op::Window &window = windows[i];
        const Int size = image[1 + i];
        if (keeps_size(call))
            share_padding(call, window, std::max<Int>(0, window.reach(ceil_div(size, window.stride)) - size));
        shape.push_back(window.outputs(size));
    }
    return shape;
}

std::string window_keys(const Windows &w)
{
    std::string keys = fmt::format(" FilterH={} FilterW={}", w[0].size, w[1].size);
    if (w[0].stride * w[1].stride > 1)
        keys += fmt::format(" StrideH={} StrideW={}", w[0].stride, w[1].stride);
    if (w[0].dilation * w[1].dilation > 1)
        keys += fmt::format(" DilationH={} DilationW={}", w[0].dilation, w[1].dilation);
    return keys + padding_keys(w);
}

Sizes filter_of(const Call &call)
{
    const Value &weights = call.constant(1);
    if (weights.rank() != call[0].rank() || weights.elements() == 0 || call[0].elements() == 0)
        fail("its weights have rank {}, and its input {}, or one is empty", weights.rank(), call[0].rank());
    return {weights.sizes.begin() + 2, weights.sizes.end()};
}

/// Each image is a set of groups, with its own copy of the weights.
Value add_convolution(const Call &call, const char *word, const std::string &keys, LayerId input,
                      const Sizes &shape, Int inputs)
{
    const Value &x = call[0];
    const Int images = x.sizes[0], outputs = shape[0] / images, groups = images * call.integer("group", 1);
    if (inputs != x.sizes[1])
        fail("its weights are for {} channels, but its input has {}", inputs, x.sizes[1]);
    const Fields fields = {{"Weights", images == 1 ? *call[1].values : repeated(*call[1].values, images)},
                           {"Biases", repeated(call.has(2) ? *call.constant(2).reshaped({outputs}).values
                                                           : std::vector<double>(outputs),
                                               images)}};
    const std::string all_keys = fmt::format("ToChannels={}{}{}", shape[0], keys,
                                             groups == 1 ? "" : fmt::format(" Groups={}", groups));
    return image_result(call.builder.add(word, all_keys, {input}, shape, fields), x, shape);
}

Int group_of(const Call &call)
{
    const Int group = call.integer("group", 1);
    if (group < 1 || group > call[0].sizes[1])
        fail("it has {} groups for {} channels", group, call[0].sizes[1]);
    return group;
}

Value conv(const Call &call)
{
    const Sizes image = image_of(call[0]);
    Windows windows = read_windows(call, filter_of(call));
    const Sizes shape = slide(call, windows, call[0].sizes[0] * call[1].sizes[0], image);
    LayerId input = call.builder.shaped(call[0], image);
    if (const Layer &pad = call.builder.layers[input]; !pad.zeros.empty()) {
        for (size_t i = 0; i < 2; i++) {
            windows[i].before += pad.zeros[i];
            windows[i].after += pad.zeros[2 + i];
        }
        input = pad.inputs[0];
    }
    return add_convolution(call, "Conv", window_keys(windows), input, shape,
                           call[1].sizes[1] * group_of(call));
}

Value conv_transpose(const Call &call)
{
    const Sizes image = image_of(call[0]);
    Windows windows = read_windows(call, filter_of(call));
    Sizes extra = spatial(call, "output_padding", 1, {}, 0);
    const bool sized = call.node.attributes.contains("output_shape");
    const Sizes wanted = spatial(call, "output_shape", 1, {}, 1);
    Sizes shape = {call[0].sizes[0] * call[1].sizes[1] * group_of(call)};
    for (size_t i = 0; i < 2; i++) {
        op::Window &window = windows[i];
        const Int full = window.reach(image[1 + i]) + extra[i];
        if (sized || keeps_size(call)) {
            // A size past the full one is reached by adding rows, but SAME leaves that undefined.
            const Int excess = full - (sized ? wanted[i] : image[1 + i] * window.stride);
            if (excess < 0 && !sized)
                fail("auto_pad would need negative padding");
            share_padding(call, window, std::max<Int>(excess, 0));
            extra[i] += std::max<Int>(-excess, 0);
        }
        shape.push_back(window.reach(image[1 + i]) + extra[i] - window.before - window.after);
    }
    const std::string keys =
        window_keys(windows) + (extra[0] + extra[1] > 0
                                    ? fmt::format(" OutputPaddingH={} OutputPaddingW={}", extra[0], extra[1])
                                    : "");
    return add_convolution(call, "ConvTranspose", keys, call.builder.shaped(call[0], image), shape,
                           call[1].sizes[0]);
}

Value pool(const Call &call, const std::string &kind)
{
    const Sizes image = image_of(call[0]);
    Windows windows = read_windows(call, call.integers("kernel_shape").value_or(Sizes{}));
    const Sizes shape = slide(call, windows, image[0], image);
    const std::string keys = "Kind=" + kind + window_keys(windows) +
                             (windows[0].round_up ? " RoundUp=Yes" : "") +
                             (call.integer("count_include_pad", 0) != 0 ? " CountPadding=Yes" : "");
    return image_result(call.builder.add("Pooling", keys, {call.builder.shaped(call[0], image)}, shape),
                        call[0], shape);
}

} // namespace

std::string padding_keys(const Windows &w)
{
    std::string keys;
    if (w[0].before + w[1].before > 0)
        keys += fmt::format(" PaddingH={} PaddingW={}", w[0].before, w[1].before);
    if (w[0].after != w[0].before || w[1].after != w[1].before)
        keys += fmt::format(" PaddingBottom={} PaddingRight={}", w[0].after, w[1].after);
    return keys;
}

std::vector<Operator> window_operators()
{
    const std::string window =
        "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER kernel_shape strides dilations pads ";
    return {
        {"Conv", window + "group", single(conv)},
        {"ConvTranspose", window + "group output_padding output_shape", single(conv_transpose)},
        // storage_order concerns the indices, which are refused.
        {"MaxPool", window + "ceil_mode storage_order",
         single([](const Call &call) { return pool(call, "Max"); })},
        {"AveragePool", window + "ceil_mode count_include_pad",
         single([](const Call &call) { return pool(call, "Avg"); })},
    };
}

} // namespace ingot::onnx_import
