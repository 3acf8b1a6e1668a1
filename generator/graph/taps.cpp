// The definitions are those of ONNX's Resize and Pad.

#include "graph/taps.h"

#include <cmath>

namespace ingot {
namespace {

using Resize = op::Resize;

double source_position(Resize::Coordinates coordinates, double output, double scale, Int inputs, Int outputs)
{
    const double exact_outputs = scale * real(inputs);
    const double centred = (output + 0.5) / scale - 0.5;
    switch (coordinates) {
    case Resize::Coordinates::HalfPixel:
        return centred;
    case Resize::Coordinates::HalfPixelSymmetric:
        return centred + real(inputs) / 2 * (1 - real(outputs) / exact_outputs);
    case Resize::Coordinates::PytorchHalfPixel:
        return outputs > 1 ? centred : 0;
    case Resize::Coordinates::AlignCorners:
        return outputs > 1 ? output * real(inputs - 1) / real(outputs - 1) : 0;
    case Resize::Coordinates::Asymmetric:
        break;
    }
    return output / scale;
}

Int nearest(Resize::Rounding rounding, double position)
{
    // A position that is a whole or a half but for the rounding of the scale counts as one.
    if (const double half = std::round(2 * position) / 2;
        std::abs(position - half) <= 1e-7 * (1 + std::abs(half)))
        position = half;
    switch (rounding) {
    case Resize::Rounding::HalfDown:
        return std::llround(std::ceil(position - 0.5));
    case Resize::Rounding::HalfUp:
        return std::llround(std::floor(position + 0.5));
    case Resize::Rounding::Up:
        return std::llround(std::ceil(position));
    case Resize::Rounding::Down:
        break;
    }
    return std::llround(std::floor(position));
}

/// The triangle, or Keys's cubic.
double kernel(const Resize &resize, double distance)
{
    const double d = std::abs(distance), a = resize.cubic;
    if (resize.mode == Resize::Mode::Linear)
        return std::max(0.0, 1 - d);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

std::vector<op::Tap> filter_taps(const Resize &resize, double position, double scale, Int inputs)
{
    const double narrowing = resize.antialias ? std::min(scale, 1.0) : 1;
    const double radius = (resize.mode == Resize::Mode::Linear ? 1 : 2) / narrowing;
    std::vector<op::Tap> taps;
    double total = 0;
    for (Int i = std::llround(std::ceil(position - radius)); real(i) <= position + radius; i++) {
        const double weight = kernel(resize, (real(i) - position) * narrowing);
        const Int index = std::clamp<Int>(i, 0, inputs - 1);
        if (weight == 0 || (resize.exclude_outside && index != i))
            continue;
        if (taps.empty() || taps.back().index != index)
            taps.push_back({index, 0});
        taps.back().weight += weight;
        total += weight;
    }
    for (op::Tap &tap : taps)
        tap.weight /= total;
    return taps;
}

} // namespace

op::Taps resize_taps(const Resize &resize, const Resize::Axis &axis, Int inputs)
{
    const double scale = axis.scale > 0 ? axis.scale : real(axis.size) / real(inputs);
    op::Taps taps;
    for (Int i = 0; i < axis.size; i++) {
        const double position = source_position(resize.coordinates, real(i), scale, inputs, axis.size);
        if (resize.mode == Resize::Mode::Nearest)
            taps.push_back({{std::clamp<Int>(nearest(resize.rounding, position), 0, inputs - 1)}});
        else
            taps.push_back(filter_taps(resize, position, scale, inputs));
    }
    return taps;
}

op::Taps pad_taps(op::Pad::Mode mode, const op::Window &padding, Int inputs)
{
    const Int period = mode == op::Pad::Mode::Wrap ? inputs : std::max<Int>(1, 2 * inputs - 2);
    op::Taps taps;
    for (Int i = -padding.before; i < inputs + padding.after; i++) {
        const Int wrapped = (i % period + period) % period;
        if (mode == op::Pad::Mode::Constant && (i < 0 || i >= inputs))
            taps.emplace_back();
        else if (mode == op::Pad::Mode::Edge)
            taps.push_back({{std::clamp<Int>(i, 0, inputs - 1)}});
        else
            taps.push_back({{wrapped < inputs ? wrapped : period - wrapped}});
    }
    return taps;
}

} // namespace ingot
