#pragma once

#include "support/numbers.h"

#include <span>

/// Finding the evenly spaced levels that are nearest to a group of weights.
namespace ingot {

/// A multiple of four weights.
using Group = std::span<const float>;

/// The levels `scale * code + base`, for codes from `least` to `most`.
struct LevelGrid {
    float scale = 0, base = 0;
    int least = 0, most = 0;
};

/// Rounds each weight to its nearest level. Returns the squared error.
double round_to_grid(Group group, const LevelGrid &grid, std::span<int> codes);

/// The weight of the greatest magnitude.
float extreme_of(Group group);

/// The least and the greatest of the weights and 0.
std::pair<float, float> range_of(Group group);

/// Keeps the best of the grids that it is shown.
class BestGrid {
public:
    explicit BestGrid(Group group) : group_(group) {}

    /// Returns whether this grid is the best so far.
    bool consider(const LevelGrid &candidate);

    LevelGrid grid;

private:
    Group group_;
    float error_ = std::numeric_limits<float>::infinity();
};

/// The scale of least squares for the codes that `grid` gives.
float refit_scale(Group group, const LevelGrid &grid);

/// The same for the scale and a base of at most 0.
LevelGrid refit_scale_and_base(Group group, const LevelGrid &grid);

} // namespace ingot
