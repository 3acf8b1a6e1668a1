// Pad and Resize, on any axes.

#include "onnx/operators.h"

#include "graph/limits.h"

#include <cmath>
#include <ranges>

namespace ingot::onnx_import {
namespace {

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
    const std::vector<float> listed = call.find<std::vector<float>>("scales").value_or(std::vector<float>{});
    std::vector<double> factors = call.has(scales_input) ? *call.constant(scales_input).values
                                                         : std::ranges::to<std::vector<double>>(listed);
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

std::vector<Operator> resample_operators()
{
    return {
        {"Pad", "mode=constant|reflect|edge|wrap pads value", single(pad)},
        {"Upsample", "mode=nearest|linear scales", single(resize)},
        // extrapolation_value concerns tf_crop_and_resize, which is refused.
        {"Resize",
         "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
         "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric "
         "keep_aspect_ratio_policy=stretch|not_larger|not_smaller axes antialias cubic_coeff_a exclude_outside "
         "extrapolation_value",
         single(resize)},
    };
}

} // namespace ingot::onnx_import
