// Sliding a filter is the transpose of multiplying polynomials, which takes one product for each point
// at which they are evaluated. A stride splits the filter into phases, each with a stride of 1.

#include "kernels/toom_cook.h"

#include <array>
#include <cmath>

namespace ingot {
namespace {

/// Infinity is always a point too. With more than these, errors near 1e-4.
constexpr std::array<double, 7> finite_points = {0, 1, -1, 2, -2, 0.5, -0.5};

constexpr Int most_transform_vectors = 16; // MOST_TRANSFORM_VECTORS in templates/transform.h

/// One product: what it takes of the inputs and of the filter, and gives to each output.
struct Product {
    std::vector<double> input, filter, output;
};

std::vector<double> powers(double point, Int count, double scale = 1)
{
    std::vector<double> result;
    for (Int i = 0; i < count; i++)
        result.push_back(scale * std::pow(point, i));
    return result;
}

std::vector<double> unit(Int index, Int count)
{
    std::vector<double> result(count);
    result[index] = 1;
    return result;
}

/// The coefficients, lowest first, of the product of (x - p) over the first `count` points but one.
std::vector<double> vanishing_polynomial(Int count, Int skipped)
{
    std::vector<double> result = unit(0, count + 1);
    for (Int i = 0; i < count; i++)
        for (Int power = count; i != skipped && power >= 0; power--)
            result[power] = (power > 0 ? result[power - 1] : 0) - finite_points[i] * result[power];
    return result;
}

std::vector<Product> stride_one_products(Int taps, Int outputs)
{
    std::vector<Product> products;
    if (taps == 1 || outputs == 1) { // nothing can be saved
        for (Int i = 0; i < taps * outputs; i++)
            products.push_back({unit(i, taps * outputs), unit(i % taps, taps), unit(i % outputs, outputs)});
        return products;
    }
    const Int finite = outputs + taps - 2;
    for (Int i = 0; i < finite; i++) {
        double denominator = 1;
        for (Int other = 0; other < finite; other++)
            denominator *= other == i ? 1 : finite_points[i] - finite_points[other];
        products.push_back({vanishing_polynomial(finite, i), powers(finite_points[i], taps, 1 / denominator),
                            powers(finite_points[i], outputs)});
    }
    products.push_back({vanishing_polynomial(finite, -1), unit(taps - 1, taps), unit(outputs - 1, outputs)});
    return products;
}

std::vector<double> spread(const std::vector<double> &values, Int phase, Int stride, Int count)
{
    std::vector<double> result(count);
    for (Int i = 0; i < std::ssize(values); i++)
        result[phase + i * stride] = values[i];
    return result;
}

} // namespace

std::optional<FastAxis> toom_cook(const op::Window &window, Int outputs)
{
    const Int inputs = (outputs - 1) * window.stride + window.size;
    if ((window.dilation > 1 && window.stride > 1) || inputs > most_transform_vectors ||
        outputs + ceil_div(window.size, window.stride) - 2 > std::ssize(finite_points))
        return std::nullopt;
    FastAxis axis{{}, {}, Matrix(outputs)};
    for (Int phase = 0; phase < std::min(window.stride, window.size); phase++)
        for (const Product &product :
             stride_one_products(ceil_div(window.size - phase, window.stride), outputs)) {
            axis.input.push_back(spread(product.input, phase, window.stride, inputs));
            axis.filter.push_back(spread(product.filter, phase, window.stride, window.size));
            for (Int i = 0; i < outputs; i++)
                axis.output[i].push_back(product.output[i]);
        }
    return axis;
}

} // namespace ingot
