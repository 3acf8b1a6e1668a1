#pragma once

#include "kernels/context.h"

/// One planner for each kernel in templates/.
namespace ingot {

Launch plan_conv(KernelContext &context, const Step &step, const op::Conv &conv);
Launch plan_fully_connected(KernelContext &context, const Step &step);
Launch plan_round(KernelContext &context, const Step &step);
Launch plan_quantized(KernelContext &context, const Step &step, const op::QuantizedLinear &layer);
Launch plan_hadamard(KernelContext &context, const Step &step, const op::Hadamard &layer);
Launch plan_pool(KernelContext &context, const Step &step, const op::Pooling &pool);
Launch plan_softmax(KernelContext &context, const Step &step, const op::Softmax &layer);
Launch plan_elementwise(KernelContext &context, const Step &step);
Launch plan_remap(KernelContext &context, const Step &step);
Launch plan_resample(KernelContext &context, const Step &step, const op::Resample &layer);

/// Tiles that copy rows of `channels` floats through a chain.
TileSet elementwise_tiles(const KernelContext &context, const Chain &chain, Int rows, Int channels);

/// Whether templates/planar_depthwise.h can take the step. Registers must hold a column of its filter.
bool fits_planar_depthwise(const Step &step, const op::Conv &conv, const Shape &in, const Target &target);

// The same layers on planar images.
Launch plan_planar_elementwise(KernelContext &context, const Step &step);
Launch plan_planar_conv(KernelContext &context, const Step &step, const op::Conv &conv);
Launch plan_planar_pool(KernelContext &context, const Step &step, const op::Pooling &pool);
Launch plan_planar_resample(KernelContext &context, const Step &step, const op::Resample &layer);

} // namespace ingot
