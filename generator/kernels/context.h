#pragma once

#include "graph/interface.h"
#include "kernels/launch.h"
#include "target.h"

namespace ingot {

/// The tile calls of a chain of fused layers, and what they read.
struct Chain {
    std::vector<TileCall> calls;
    std::vector<View> operands;
    bool by_image = false; ///< an operand has one row for each image, so no tile may span two

    /// The same, after adding the vector at `biases` in the constants.
    Chain after_bias(Int biases) const;

    /// A tile that `fill` begins and this chain finishes.
    TileSet tiles(const TileCall &fill, std::vector<Int> heights, Int channels, Int total_channels) const;
};

/// A quantized layer's weights, reserved in the constants. See templates/quant_weights.h.
struct QuantWeights {
    std::string initializer;      ///< of a `quant_weights`
    std::string format;           ///< of a `format`
    std::string irregular_format; ///< the same for an irregular codebook, if it can have one
    Int header = 0, order = 0;
    Int panels = 0;
    Int tables = 1; ///< that its codebook can need
    Int bytes = 0;
};

/// What a kernel's planner reads, and the program to which it adds constants and packing steps.
struct KernelContext {
    const Graph &graph;
    const Interface &interface;
    const Schedule &schedule;
    const Target &target;
    double byte_price = 0; ///< cycles that a kernel must save for each byte of weights
    Program program;
    std::map<NodeId, QuantWeights> quant_weights;

    const Tensor &source(const Step &step) const { return schedule.tensors[step.sources.front()]; }
    const Tensor &result(const Step &step) const { return schedule.tensors[step.result]; }
    Int vectors(Int floats) const { return ceil_div(floats, target.lanes); }
    Int param(NodeId id, std::string_view suffix) const { return interface.field(graph[id], suffix).offset; }

    /// Weights come from L3 if those of the whole network stay there, and otherwise from memory.
    double weight_bytes_per_cycle() const;

    /// Whether a step should expect to find the tensor beyond L2.
    bool is_distant(TensorId id) const;

    /// Returns an offset in the constants. They lie in the order of use, so that a layer that
    /// prefetches past its own weights meets those of the next.
    Int reserve_constants(Int floats);

    /// Adds a step to NetCreate, in `bands` tasks.
    void add_packing(NodeId node, std::string kernel, std::vector<Field> fields, Int bands = 1,
                     Int scratch_floats = 0);

    /// Has NetCreate copy a float field to the constants, and returns its offset there.
    Int copy_param(NodeId id, std::string_view suffix);

    /// `plane` is the pixels of a channel, if the tiles lie in a planar image and keep to one channel.
    Chain chain(const std::vector<Fused> &layers, Int plane = 0);

    /// Has the program define the matrix, and returns a `transform` of templates/transform.h.
    std::string transform(const Matrix &matrix);

    /// An `affine_chain` of templates/affine.h.
    std::string affine_chain(const std::vector<NodeId> &layers) const;
};

// The function for an elementwise layer: with the prefix vf32_ in templates/math.h, or tile_ in tile.h.
TileCall activation_call(const std::string &prefix, const op::Activation &activation);
std::string arithmetic_function(const std::string &prefix, op::Arithmetic::Kind kind, bool reversed);

std::string float_literal(float value);

/// An `axis` of templates/window.h.
std::string axis_initializer(const op::Window &window, Int inputs, Int outputs);

} // namespace ingot
