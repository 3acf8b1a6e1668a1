// Layers that only move elements.

#include "language/keys.h"

namespace ingot::keys {
namespace {

op::Operation concat(const Statement &s) { return op::Concat{s.integer("Axis")}; }
op::Operation slice(const Statement &s)
{
    return op::Slice{s.integer("Axis"), s.integer("Start"), s.integer("Count"), s.integer("Step")};
}
op::Operation reshape(const Statement &s) { return op::Reshape{{s["Shape"].list}}; }
op::Operation transpose(const Statement &s) { return op::Transpose{s["Order"].list}; }
op::Operation expand(const Statement &s) { return op::Expand{{s["Shape"].list}}; }

} // namespace

std::vector<StatementSyntax> shape_statements()
{
    const KeySyntax axis = whole("Axis", "Counted from 0, the channels.", "0", 0, limits::rank - 1);
    return {
        {"Concat",
         "The first tensor and then the second, along one axis. Their other sizes must agree.",
         {from1, from2, to, axis},
         concat},
        {"Slice",
         "Part of a tensor along one axis. Several of these split a tensor.",
         {from, to, axis, whole("Start", "The first index.", "0", 0),
          whole("Count", "How many indices to take."),
          whole("Step", "From each index to the next; it may be negative, or 0 to repeat one.", "1",
                -limits::integer)},
         slice},
        {"Reshape",
         "The same elements in the same order.",
         {from, to, list("Shape", "The new sizes.")},
         reshape},
        {"Transpose",
         "Reorders the axes.",
         {from, to, list("Order", "For each new axis, the old one.", required, 0)},
         transpose},
        {"Expand",
         "Repeats a tensor along axes of size 1, by NumPy's rules.",
         {from, to, list("Shape", "The new sizes.")},
         expand},
    };
}

} // namespace ingot::keys
