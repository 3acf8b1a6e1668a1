// Layers that work on the rows and columns of a C x H x W tensor.

#include "language/keys.h"

namespace ingot::keys {
namespace {

std::vector<KeySyntax> operator+(std::vector<KeySyntax> a, const std::vector<KeySyntax> &b)
{
    a.append_range(b);
    return a;
}

std::vector<KeySyntax> padding_keys(const std::string &verb)
{
    return {whole("PaddingH", "Rows " + verb + " above, and below too by default.", "0", 0),
            whole("PaddingW", "Columns " + verb + " on the left, and the right too by default.", "0", 0),
            whole("PaddingBottom", "Rows " + verb + " below.", optional, 0),
            whole("PaddingRight", "Columns " + verb + " on the right.", optional, 0)};
}

std::vector<KeySyntax> window_keys(const Fallback &filter)
{
    return {whole("FilterH", "The window's height.", filter),
            whole("FilterW", "Its width.", filter),
            whole("StrideH", "Rows between windows, if not 1.", optional),
            whole("StrideW", "Columns between windows.", optional),
            whole("DilationH", "Rows between taps, if not 1.", optional),
            whole("DilationW", "Columns between taps.", optional)};
}

/// `axis` is H or W.
op::Window window(const Statement &s, const std::string &axis)
{
    const auto or_one = [&](const char *key) { return s.optional_integer(key + axis).value_or(1); };
    const Int before = s.integer("Padding" + axis);
    return {or_one("Filter"), or_one("Stride"), or_one("Dilation"), before,
            s.optional_integer(axis == "H" ? "PaddingBottom" : "PaddingRight").value_or(before)};
}

op::Conv read_conv(const Statement &s)
{
    return {s.integer("ToChannels"), window(s, "H"), window(s, "W"), s.integer("Groups")};
}

op::Operation conv(const Statement &s) { return read_conv(s); }

op::Operation conv_transpose(const Statement &s)
{
    op::Conv conv = read_conv(s);
    conv.y.after -= s.integer("OutputPaddingH");
    conv.x.after -= s.integer("OutputPaddingW");
    return op::ConvTranspose{conv};
}

op::Operation pooling(const Statement &s)
{
    const std::string &kind = s["Kind"].text;
    op::Pooling pool{kind.starts_with("Max"), kind.ends_with("Global"), window(s, "H"), window(s, "W"),
                     s.integer("CountPadding") == 1};
    if (kind != "Max" && kind != "Avg")
        forbid(s, {"FilterH", "FilterW", "StrideH", "StrideW", "DilationH", "DilationW"}, kind);
    else if (!s.has("FilterH") || !s.has("FilterW"))
        fail_at(s["Kind"].where, "Kind={} needs FilterH and FilterW", kind);
    for (op::Window *axis : {&pool.y, &pool.x}) {
        axis->round_up = s.integer("RoundUp") == 1;
        if (kind.ends_with("Stride2")) {
            axis->size = kind.ends_with("3x3Stride2") ? 3 : 2;
            axis->stride = 2;
        }
    }
    return pool;
}

op::Operation resize(const Statement &s)
{
    using Resize = op::Resize;
    const auto axis = [&](const char *size, const char *scale) {
        if (s.has(scale) && !(s[scale].real > 0))
            fail_at(s[scale].where, "{} must be more than 0", scale);
        return Resize::Axis{s.integer(size), s.has(scale) ? s[scale].real : 0};
    };
    return Resize{axis("Height", "ScaleH"),
                  axis("Width", "ScaleW"),
                  static_cast<Resize::Mode>(s.integer("Mode")),
                  static_cast<Resize::Coordinates>(s.integer("Coordinates")),
                  static_cast<Resize::Rounding>(s.integer("Rounding")),
                  s["Cubic"].real,
                  s.integer("ExcludeOutside") == 1,
                  s.integer("Antialias") == 1};
}

op::Operation pad(const Statement &s)
{
    return op::Pad{window(s, "H"), window(s, "W"), static_cast<op::Pad::Mode>(s.integer("Mode")),
                   s["Value"].real};
}

} // namespace

std::vector<StatementSyntax> window_statements()
{
    using Keys = std::vector<KeySyntax>;
    const KeySyntax groups = whole("Groups", "Independent groups of channels. It divides both C and K.", "1");
    return {
        {"Conv",
         "Cross-correlation plus bias, over a zero-padded input. The output's height is `(H + PaddingH + "
         "PaddingBottom - (FilterH - 1)*DilationH - 1) / StrideH + 1`, rounded down, and its width likewise. "
         "Parameters: `Biases[K]`, `Weights[K][C/Groups][FilterH][FilterW]`.",
         Keys{from, to, to_channels} + window_keys(required) + padding_keys("added") + Keys{groups}, conv},
        {"ConvTranspose",
         "The transpose of a Conv, plus bias. The output's height is `(H - 1)*StrideH + (FilterH - 1)*DilationH "
         "+ 1 - PaddingH - PaddingBottom + OutputPaddingH`, and its width likewise. Parameters: `Biases[K]`, "
         "`Weights[C][K/Groups][FilterH][FilterW]`.",
         Keys{from, to, to_channels} + window_keys(required) + padding_keys("removed") +
             Keys{whole("OutputPaddingH", "Rows added below.", "0", 0),
                  whole("OutputPaddingW", "Columns added on the right.", "0", 0), groups},
         conv_transpose},
        {"Pooling",
         "The maximum or average of a window in each channel. Max and Avg take any window; the other kinds name "
         "their own. Padding only places the windows, and is never a candidate for a maximum. It is smaller than "
         "the window, and 0 for the global kinds.",
         Keys{from, to,
              choice("Kind", "The function.",
                     {"Max", "Avg", "Max2x2Stride2", "Avg2x2Stride2", "Max3x3Stride2", "Avg3x3Stride2",
                      "MaxGlobal", "AvgGlobal"})} +
             window_keys(optional) + padding_keys("added") +
             Keys{flag("RoundUp", "Keep a last window that sticks out, unless it begins past the input."),
                  flag("CountPadding", "Count padding as zeros in an average.")},
         pooling},
        {"Resize",
         "Interpolates each channel to a new height and width, as ONNX's Resize defines it.",
         {from, to, whole("Height", "The output's height.", required, 1, limits::resampled),
          whole("Width", "Its width.", required, 1, limits::resampled),
          choice("Mode", "The interpolation.", {"Nearest", "Linear", "Cubic"}, "Nearest"),
          choice("Coordinates", "How an output's position maps to the input.",
                 {"HalfPixel", "HalfPixelSymmetric", "PytorchHalfPixel", "AlignCorners", "Asymmetric"},
                 "HalfPixel"),
          choice("Rounding", "How Nearest rounds that position.", {"HalfDown", "HalfUp", "Down", "Up"},
                 "HalfDown"),
          number("ScaleH", "The scale in that map, if not Height / H.", optional),
          number("ScaleW", "Likewise.", optional),
          number("Cubic", "The coefficient a of Keys's cubic.", "-0.75"),
          flag("ExcludeOutside", "Drop taps outside the input, which otherwise repeat its edge."),
          flag("Antialias", "Widen the filter when shrinking.")},
         resize},
        {"Pad", "Adds rows and columns around each channel.",
         Keys{from, to} + padding_keys("added") +
             Keys{choice("Mode", "What they hold. Reflect does not repeat the edge.",
                         {"Constant", "Reflect", "Edge", "Wrap"}, "Constant"),
                  number("Value", "The constant.", "0")},
         pad},
    };
}

} // namespace ingot::keys
