#include "quantize/fit.h"

#include <cmath>
#include <cstring>

namespace ingot {
namespace {

/// Nearly all the time of quantizing is spent here, and compilers do not vectorize float sums unasked.
using Floats = float __attribute__((vector_size(16)));
constexpr size_t lanes = 4;

float sum(Floats v) { return v[0] + v[1] + v[2] + v[3]; }

/// Calls `use(index, codes, residuals)` for each four weights.
template <class Use>
[[gnu::always_inline]] inline void each_rounded(Group group, const LevelGrid &grid, Use use)
{
    constexpr float no_fraction = 0x1.8p23F; // adding this rounds to a whole number
    const float inverse = std::abs(grid.scale) > 1e-30F ? 1 / grid.scale : 0;
    const Floats least = Floats{} + static_cast<float>(grid.least),
                 most = Floats{} + static_cast<float>(grid.most);
    for (size_t i = 0; i < group.size(); i += lanes) {
        Floats weights;
        std::memcpy(&weights, group.data() + i, sizeof weights);
        weights -= grid.base;
        Floats codes = weights * inverse;
        codes = codes > least ? codes : least;
        codes = codes < most ? codes : most;
        codes = (codes + no_fraction) - no_fraction;
        use(i, codes, weights - codes * grid.scale);
    }
}

struct Sums {
    float code, code_code, residual, code_residual;
};

Sums sums_of(Group group, const LevelGrid &grid)
{
    Floats code{}, code_code{}, residual{}, code_residual{};
    each_rounded(group, grid, [&](size_t /*index*/, Floats codes, Floats residuals) {
        code += codes;
        code_code += codes * codes;
        residual += residuals;
        code_residual += codes * residuals;
    });
    return {sum(code), sum(code_code), sum(residual), sum(code_residual)};
}

} // namespace

double round_to_grid(Group group, const LevelGrid &grid, std::span<int> codes)
{
    double error = 0;
    each_rounded(group, grid, [&](size_t index, Floats rounded, Floats residuals) {
        for (size_t lane = 0; lane < lanes; lane++) {
            codes[index + lane] = static_cast<int>(rounded[lane]);
            error += double{residuals[lane]} * residuals[lane];
        }
    });
    return error;
}

std::pair<float, float> range_of(Group group)
{
    float least = 0, greatest = 0;
    for (const float weight : group) {
        least = std::min(least, weight);
        greatest = std::max(greatest, weight);
    }
    return {least, greatest};
}

float extreme_of(Group group)
{
    const auto [least, greatest] = range_of(group);
    return -least > greatest ? least : greatest;
}

bool BestGrid::consider(const LevelGrid &candidate)
{
    Floats squares{};
    each_rounded(group_, candidate, [&](size_t /*index*/, Floats /*codes*/, Floats residuals) {
        squares += residuals * residuals;
    });
    if (!(sum(squares) < error_))
        return false;
    error_ = sum(squares);
    grid = candidate;
    return true;
}

float refit_scale(Group group, const LevelGrid &grid)
{
    const Sums sums = sums_of(group, grid);
    return sums.code_code > 0 ? grid.scale + sums.code_residual / sums.code_code : grid.scale;
}

LevelGrid refit_scale_and_base(Group group, const LevelGrid &grid)
{
    const Sums s = sums_of(group, grid);
    const auto count = static_cast<float>(group.size());
    const float determinant = count * s.code_code - s.code * s.code;
    LevelGrid fitted = grid;
    if (determinant > 0) {
        fitted.scale += (count * s.code_residual - s.code * s.residual) / determinant;
        fitted.base += (s.code_code * s.residual - s.code * s.code_residual) / determinant;
    }
    if (fitted.base > 0) {
        fitted.scale = grid.scale + (s.code_residual + grid.base * s.code) / s.code_code;
        fitted.base = 0;
    }
    return fitted;
}

} // namespace ingot
