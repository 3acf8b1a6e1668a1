#pragma once

#include "kernels/dense_tile.h"
#include "kernels/divide.h"
#include "kernels/scaled_blocks.h"

#include <functional>

namespace ingot {

/// A way to run a layer. Only planning it changes the context.
struct Candidate {
    double cost = 0; ///< cycles on one core
    std::function<Launch()> plan;
};

/// A convolution as its kernels see it, whichever layer it came from.
struct ConvProblem {
    op::Conv conv;
    Shape in, out;
    std::optional<ScaledBlocks> scaled;

    Int group_inputs() const { return in.channels() / conv.groups; }
    Int group_outputs() const { return conv.channels / conv.groups; }
    Int depth() const { return group_inputs() * conv.y.size * conv.x.size; }
    std::string text() const;

    /// Whether outputs and inputs correspond one to one.
    bool is_pointwise() const;

    /// The rows of packed weights for one tap or point.
    Int weight_rows() const { return scaled ? scaled->weight_rows() : group_inputs(); }
};

/// The problem as it is, and with each other kind of product that the graph allows and the target gains by.
std::vector<ConvProblem> with_each_product(const KernelContext &context, const Step &step,
                                           const ConvProblem &problem);

/// Adds to the program what the problem's kind of product needs, once it has been chosen.
ConvProblem adopt_products(KernelContext &context, const Step &step, ConvProblem problem);

/// How a convolution reads its source: where it lies, or from a copy of each strip.
enum class Staging { None, Floats, Scaled };

/// Floats from pixel to pixel of what the convolution will read.
Int input_pixel_stride(const KernelContext &context, const Step &step, const ConvProblem &problem,
                       Staging staging);

/// `in`, a conv_input of templates/stage.h, but for its `y` and `spare`.
std::vector<Field> conv_input_fields(KernelContext &context, const Step &step, const ConvProblem &problem,
                                     Staging staging);

/// `filters`, a filter_bank of templates/conv_pack.h.
std::vector<Field> filter_fields(const KernelContext &context, const Step &step, const ConvProblem &problem);

/// See `panel_layout` in templates/panels.h.
struct Panels {
    Int groups = 1, group_channels = 0, channels = 0, depth = 0;

    Int count() const { return groups * ceil_div(group_channels, channels); }

    /// The vectors in one row of all the panels together.
    Int vectors(Int lanes) const
    {
        return groups * (group_channels / channels * ceil_div(channels, lanes) +
                         ceil_div(group_channels % channels, lanes));
    }

    Int floats(Int lanes) const { return (1 + depth) * vectors(lanes) * lanes; }

    /// Reserves the panels, and returns the field that describes them.
    Field reserve(KernelContext &context) const;
};

/// How far apart the rows of a panel lie, for weights that are neighbours in a filter.
struct RowSteps {
    Int channel, y, x;
};

/// Has NetCreate fill the panels. `layout` is what reserving them gave.
void pack_filters(KernelContext &context, const Step &step, const ConvProblem &problem, const Field &layout,
                  const Panels &panels, RowSteps steps);

/// A strip that crosses lines stages them whole, so wide images have strips within a line.
bool lines_are_wide(const Target &target, const ConvProblem &problem, Int pixel_floats);

/// The most input pixels that a strip of this many outputs stages.
Int staged_pixels(const Target &target, const ConvProblem &problem, Int pixel_floats, Int outputs);

/// What strips of tiles cost in inputs, and how long they may be.
Workload strip_workload(const Target &target, const ConvProblem &problem, Int tile_rows, Staging staging,
                        Int pixel_floats);

/// With more than one, a convolution takes templates/lanewise.h.
Int groups_in_vector(const Target &target, const ConvProblem &problem);
Launch plan_lanewise(KernelContext &context, const Step &step, const ConvProblem &problem,
                     const std::string &description);

/// templates/sparse_row.h, if the layer makes one pixel of one image from all its inputs, and gains by it.
/// `dense_cost` is that of reading every weight.
std::optional<Candidate> sparse_row_candidate(KernelContext &context, const Step &step,
                                              const ConvProblem &problem, const std::string &description,
                                              double dense_cost);

/// templates/dots.h, if the layer is fully connected, and its outputs fit one vector.
std::optional<Candidate> dots_candidate(KernelContext &context, const Step &step,
                                        const std::string &description);

/// The ways to run a convolution through templates/winograd.h. There may be none.
std::vector<Candidate> winograd_candidates(KernelContext &context, const Step &step,
                                           const ConvProblem &problem);

} // namespace ingot
