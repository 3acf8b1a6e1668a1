// Operators on the rows and columns of images. The graph has no axis for the images of one tensor,
// so they become more channels.

#include "onnx/operators.h"

#include "graph/limits.h"

#include <array>
#include <cmath>

namespace ingot::onnx_import {
namespace {

using Windows = std::array<op::Window, 2>;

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

std::string padding_keys(const Windows &w)
{
    std::string keys;
    if (w[0].before + w[1].before > 0)
        keys += fmt::format(" PaddingH={} PaddingW={}", w[0].before, w[1].before);
    if (w[0].after != w[0].before || w[1].after != w[1].before)
        keys += fmt::format(" PaddingBottom={} PaddingRight={}", w[0].after, w[1].after);
    return keys;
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

/// Changes the axes that `changes` picks to `sizes`, with layers that change only rows and columns.
/// `add` gets a layer, its result's shape, and the axes that are its rows and columns, or -1.
Value by_planes(const Call &call, Value x, const Sizes &sizes, const std::function<bool(Int)> &changes,
                const std::function<LayerId(LayerId, const Sizes &, Int, Int)> &add)
{
    for (Int axis = 0; axis < x.rank(); axis++) {
        if (!changes(axis))
            continue;
        call.axis(x, axis);
        const bool last = axis == x.rank() - 1, pair = axis == x.rank() - 2 && axis > 0;
        const bool own_row = last && x.rank() > 3;
        const Int rows = own_row ? axis - 1 : last ? -1 : axis, columns = last ? axis : pair ? axis + 1 : -1;
        const auto plane = [&](const Value &v) {
            return Sizes{v.span(0, rows < 0 ? axis : rows), rows < 0 ? 1 : v.sizes[rows],
                         v.span(rows < 0 ? axis : rows + 1, v.rank())};
        };
        Value result = x;
        result.sizes[axis] = sizes[axis];
        if (columns >= 0)
            result.sizes[columns] = sizes[columns];
        x = value_of(add(call.builder.shaped(x, plane(x)), plane(result), last ? -1 : rows, columns),
                     result.sizes);
        axis += pair ? 1 : 0;
    }
    return x;
}

/// The axes that an operator's lists speak of.
std::vector<Int> listed_axes(const Call &call, size_t input)
{
    std::vector<Int> axes = call.integers("axes", input).value_or(count_up(call[0].rank()));
    for (Int &axis : axes)
        axis = call.axis(call[0], axis, false);
    return axes;
}

Value pad(const Call &call)
{
    Value x = call[0];
    const std::vector<Int> axes = listed_axes(call, 3), pads = call.integers("pads", 1).value_or(Sizes{});
    if (pads.size() != 2 * axes.size())
        fail("pads does not have two numbers for each axis");
    std::map<Int, op::Window> padding;
    Sizes sizes = x.sizes;
    for (size_t i = 0; i < axes.size(); i++) {
        const Int before = pads[i], after = pads[axes.size() + i], start = std::max<Int>(-before, 0);
        const Int kept = x.sizes[axes[i]] - start - std::max<Int>(-after, 0);
        if (kept < 1)
            fail("negative pads leave nothing");
        x = sliced(call, x, axes[i], start, kept, 1);
        padding[axes[i]] = {1, 1, 1, std::max<Int>(before, 0), std::max<Int>(after, 0)};
        sizes[axes[i]] = padding[axes[i]].outputs(kept);
    }
    std::string mode = call.text("mode", "constant");
    mode[0] += 'A' - 'a';
    const double value = call.scalar("value", 2, 0);
    return by_planes(
        call, x, sizes, [&](Int axis) { return padding[axis].padded(); },
        [&](LayerId input, const Sizes &shape, Int rows, Int columns) {
            const Windows w = {padding[rows], padding[columns]};
            const LayerId layer = call.builder.add(
                "Pad", fmt::format("Mode={} Value={}{}", mode, real_text(value), padding_keys(w)), {input},
                shape);
            if (mode == "Constant" && value == 0)
                call.builder.layers[layer].zeros = {w[0].before, w[1].before, w[0].after, w[1].after};
            return layer;
        });
}

/// The result's sizes, and the scale of each axis, or 0 where that follows from the sizes.
std::pair<Sizes, std::vector<float>> resized(const Call &call, size_t scales_input)
{
    const Value &x = call[0];
    const std::vector<Int> axes = listed_axes(call, SIZE_MAX), given = call.integers("", 3).value_or(Sizes{});
    std::vector<double> factors =
        call.has(scales_input) ? *call.constant(scales_input).values : std::vector<double>{};
    if (factors.size() + given.size() != axes.size() || (!factors.empty() && !given.empty()) ||
        x.elements() == 0)
        fail("it needs either a scale or a size for each axis");
    const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
    if (!given.empty() && policy != "stretch") {
        for (size_t i = 0; i < axes.size(); i++)
            factors.push_back(real(given[i]) / real(x.sizes[axes[i]]));
        factors.assign(axes.size(),
                       policy == "not_larger" ? std::ranges::min(factors) : std::ranges::max(factors));
    }
    Sizes sizes = x.sizes;
    std::vector<float> scales(x.rank());
    for (size_t i = 0; i < axes.size(); i++) {
        const double exact =
            factors.empty() ? real(given[i]) : static_cast<float>(factors[i] * real(x.sizes[axes[i]]));
        if (!(exact >= 0.5 && exact <= limits::integer))
            fail("it would give a size of {}", exact);
        sizes[axes[i]] = static_cast<Int>(given.empty() ? exact : exact + 0.5);
        if (real(sizes[axes[i]]) != exact)
            scales[axes[i]] = static_cast<float>(factors[i]);
    }
    return {sizes, scales};
}

Value resize(const Call &call)
{
    static const std::map<std::string, std::string> words = {{"nearest", "Nearest"},
                                                             {"linear", "Linear"},
                                                             {"cubic", "Cubic"},
                                                             {"half_pixel", "HalfPixel"},
                                                             {"half_pixel_symmetric", "HalfPixelSymmetric"},
                                                             {"pytorch_half_pixel", "PytorchHalfPixel"},
                                                             {"align_corners", "AlignCorners"},
                                                             {"asymmetric", "Asymmetric"},
                                                             {"round_prefer_floor", "HalfDown"},
                                                             {"round_prefer_ceil", "HalfUp"},
                                                             {"floor", "Down"},
                                                             {"ceil", "Up"}};
    const bool old = call.opset < 11 || call.node.op == "Upsample";
    const auto [sizes, scales] = resized(call, old ? 1 : 2);
    const std::string mode = call.text("mode", "nearest");
    const std::string coordinates =
        call.text("coordinate_transformation_mode", old ? "asymmetric" : "half_pixel");
    if (coordinates == "align_corners" && std::ranges::max(scales) > 0)
        fail(
            "align_corners with a scale that gives no whole size means different things in ONNX and in ONNX Runtime");
    if (old && mode == "nearest" && !std::ranges::equal(sizes, call[0].sizes, std::greater_equal()))
        fail("before opset 11, shrinking by nearest has no defined rounding");

    std::string keys = fmt::format("Mode={} Coordinates={}", words.at(mode), words.at(coordinates));
    if (mode == "nearest")
        keys += " Rounding=" + words.at(call.text("nearest_mode", old ? "floor" : "round_prefer_floor"));
    if (mode == "cubic")
        keys += " Cubic=" + real_text(call.real("cubic_coeff_a", -0.75F));
    keys += fmt::format("{}{}", call.integer("exclude_outside", 0) != 0 ? " ExcludeOutside=Yes" : "",
                        call.integer("antialias", 0) != 0 ? " Antialias=Yes" : "");
    const auto scale_key = [&, &scales = scales](const char *key, Int axis) {
        return axis >= 0 && scales[axis] > 0 ? fmt::format(" {}={}", key, scales[axis]) : "";
    };
    return by_planes(
        call, call[0], sizes,
        [&, &sizes = sizes](Int axis) {
            return sizes[axis] != call[0].sizes[axis] || !scale_key("", axis).empty();
        },
        [&](LayerId input, const Sizes &shape, Int rows, Int columns) {
            return call.builder.add("Resize",
                                    fmt::format("Height={} Width={} {}{}{}", shape[1], shape[2], keys,
                                                scale_key("ScaleH", rows), scale_key("ScaleW", columns)),
                                    {input}, shape);
        });
}

} // namespace

std::vector<Operator> window_operators()
{
    const std::string window =
        "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER kernel_shape strides dilations pads ";
    return {
        {"Conv", window + "group", single(conv)},
        {"ConvTranspose", window + "group output_padding output_shape", single(conv_transpose)},
        // storage_order concerns the indices, and extrapolation_value tf_crop_and_resize. Both are refused.
        {"MaxPool", window + "ceil_mode storage_order",
         single([](const Call &call) { return pool(call, "Max"); })},
        {"AveragePool", window + "ceil_mode count_include_pad",
         single([](const Call &call) { return pool(call, "Avg"); })},
        {"Pad", "mode=constant|reflect|edge|wrap pads value", single(pad)},
        {"Upsample", "mode=nearest|linear", single(resize)},
        {"Resize",
         "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
         "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric "
         "keep_aspect_ratio_policy=stretch|not_larger|not_smaller axes antialias cubic_coeff_a exclude_outside "
         "extrapolation_value",
         single(resize)},
    };
}

} // namespace ingot::onnx_import
