#pragma once

#include "support/numbers.h"

/// Row-major arrays of any rank, one element at a time.
namespace ingot {

using Index = std::vector<Int>;
using Sizes = std::vector<Int>;

template <class Visit>
void each_index(const Sizes &sizes, Visit visit)
{
    Index index(sizes.size());
    for (Int left = product(sizes); left > 0; left--) {
        visit(index);
        for (size_t axis = sizes.size(); axis-- > 0;) {
            if (++index[axis] < sizes[axis])
                break;
            index[axis] = 0;
        }
    }
}

template <class Element, class Function>
std::vector<Element> map_indices(const Sizes &sizes, Function function)
{
    std::vector<Element> result;
    result.reserve(product(sizes));
    each_index(sizes, [&](const Index &index) { result.push_back(function(index)); });
    return result;
}

/// It broadcasts: axes match from the last, and one of size 1 takes any index.
inline Int flat_index(const Sizes &sizes, const Index &index)
{
    Int flat = 0;
    for (size_t axis = 0, given = index.size() - sizes.size(); axis < sizes.size(); axis++, given++)
        flat = flat * sizes[axis] + (sizes[axis] == 1 ? 0 : index[given]);
    return flat;
}

inline Sizes permuted(const Sizes &sizes, const std::vector<Int> &order)
{
    Sizes result;
    for (const Int axis : order)
        result.push_back(sizes[axis]);
    return result;
}

template <class Element>
std::vector<Element> expand(const std::vector<Element> &values, const Sizes &sizes, const Sizes &expanded)
{
    return map_indices<Element>(expanded,
                                [&](const Index &index) { return values[flat_index(sizes, index)]; });
}

template <class Element>
std::vector<Element> transpose(const std::vector<Element> &values, const Sizes &sizes,
                               const std::vector<Int> &order)
{
    Index from(sizes.size());
    return map_indices<Element>(permuted(sizes, order), [&](const Index &index) {
        for (size_t axis = 0; axis < order.size(); axis++)
            from[order[axis]] = index[axis];
        return values[flat_index(sizes, from)];
    });
}

template <class Element>
std::vector<Element> slice(const std::vector<Element> &values, const Sizes &sizes, Int axis, Int start,
                           Int count, Int step)
{
    Sizes sliced = sizes;
    sliced[axis] = count;
    return map_indices<Element>(sliced, [&](Index index) {
        index[axis] = start + index[axis] * step;
        return values[flat_index(sizes, index)];
    });
}

} // namespace ingot
