#pragma once

#include "kernels/context.h"

namespace ingot {

/// A QuantizedLinear layer in the layout that suits the target, or a FullyConnected one as a layer whose
/// format is plain floats.
op::QuantizedLinear as_quantized(const Graph &graph, NodeId layer, const Target &target);

/// The blocks of either.
BlockLayout weight_blocks(const Graph &graph, NodeId layer, const Target &target);

/// Reserves the header and the order, which rounding needs before the layer is planned.
QuantWeights &reserve_quant_header(KernelContext &context, NodeId layer);

/// Reserves the rest, and adds the steps that pack it.
const QuantWeights &pack_quant_weights(KernelContext &context, NodeId layer, Int panel_vectors);

} // namespace ingot
