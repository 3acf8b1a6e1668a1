#pragma once

#include "graph/graph.h"

namespace ingot {

/// An index into Schedule::tensors.
using TensorId = size_t;

/// Planar is the caller's order, with channels slowest. Kernels that mix or scale channels want them
/// last, so that a vector holds neighbouring channels of one pixel.
enum class Layout { Planar, ChannelsLast };

/// A tensor of which only a few lines exist at a time, between two steps of a pipeline.
struct Pipe {
    Int index = 0;
    op::Window window; ///< of its reader
    Int capacity = 0;  ///< lines
};

/// A value in memory. Kernels see it as rows of `channels()` consecutive floats; a planar image is one row.
struct Tensor {
    std::string name;
    Shape shape;
    Layout layout = Layout::ChannelsLast;
    std::optional<NodeId> argument; ///< if it is the caller's memory
    bool constant = false;          ///< it lies in the Net, and only Expand steps read it
    std::optional<TensorId> whole;  ///< the tensor of which it is a range of channels, and itself no part
    Int first_channel = 0;          ///< in `whole`
    Int stride = 0;                 ///< floats from row to row
    std::optional<Pipe> pipe;
    bool per_thread = false; ///< each thread makes its own, in scratch memory

    Int rows() const { return layout == Layout::Planar ? 1 : shape.pixels(); }
    Int channels() const { return shape.elements() / rows(); }
};

/// An elementwise layer inside a step.
struct Fused {
    NodeId node = 0;
    std::optional<TensorId> operand; ///< its other input
    bool reversed = false;           ///< the operand is its first input
};

/// One run of a kernel: source -> before -> layer -> folded -> after -> result.
struct Step {
    enum class Kind { Layer, Elementwise, Transpose, Round };

    Kind kind = Kind::Layer;
    NodeId node = 0; ///< the layer, or else the node that gives the step its name and place
    std::vector<TensorId> sources;
    TensorId result = 0;
    std::vector<Fused> before;
    std::vector<NodeId> folded; ///< BatchNorm and Scale layers that become part of the weights
    std::vector<Fused> after;
    std::vector<NodeId> served; ///< the quantized layers whose inputs a Round step prepares
    std::vector<Step> siblings; ///< convolutions whose filters follow this one's
    Int first_index = 0;        ///< where a Concat step puts its one source, on its axis
    bool by_planes = false;     ///< it takes a kernel for planar images
    bool by_lines = false;      ///< it is in a pipeline, so a strip is one line
    bool joined = false;        ///< it runs in one parallel pass with the next step

    /// The sources, then the operands.
    std::vector<TensorId> reads() const
    {
        std::vector<TensorId> all = sources;
        for (const auto *chain : {&before, &after})
            for (const Fused &fused : *chain)
                if (fused.operand)
                    all.push_back(*fused.operand);
        return all;
    }

    /// Those, and the result.
    std::vector<TensorId> tensors() const
    {
        std::vector<TensorId> all = reads();
        all.push_back(result);
        return all;
    }
};

/// The steps in the order that they run. Tensor i is the value of node i; conversions come after those.
struct Schedule {
    std::vector<Tensor> tensors;
    std::vector<Step> steps;

    /// The tensor that owns the memory.
    TensorId owner(TensorId id) const { return tensors[id].whole.value_or(id); }

    /// The first step of each parallel pass, and then the number of steps.
    std::vector<size_t> pass_starts() const
    {
        std::vector<size_t> starts = {0};
        for (size_t i = 0; i < steps.size(); i++)
            if (!steps[i].joined)
                starts.push_back(i + 1);
        return starts;
    }
};

} // namespace ingot
