#pragma once

#include "plan.h"

/// Each pass is one file. make_plan() lists them in order.
namespace ingot {

/// Gives every node its shape, or explains why it has none.
Graph infer_shapes(Graph graph);

/// Rewrites the layers that have no kernel of their own in terms of those that have.
Graph lower(Graph graph);

/// Rewrites the graph to give the same results with less arithmetic.
Graph simplify(Graph graph);

/// Groups the layers into steps, with elementwise layers inside their neighbours.
Schedule fuse(const Graph &graph);

/// Picks each tensor's layout, and adds the steps that convert between layouts.
Schedule choose_layouts(const Graph &graph, Schedule schedule, const Target &target);

/// Makes one step of convolutions that differ only in their filters.
Schedule merge_siblings(const Graph &graph, Schedule schedule, const Target &target);

/// Adds the steps that round the inputs of quantized layers. Layers on one input share those, and
/// run in one parallel pass.
Schedule share_inputs(const Graph &graph, Schedule schedule, const Target &target);

/// Removes the steps that can be free, such as Concat, by placing tensors inside others. Sets every stride.
Schedule place_tensors(const Graph &graph, Schedule schedule, const Target &target);

/// Joins steps that can go line by line, where the tensor between them would not stay in the cache.
Schedule form_pipelines(const Graph &graph, Schedule schedule, const Target &target);

/// Picks a kernel, a tile and a division into tasks for each step.
Program choose_kernels(const Graph &graph, const Interface &interface, const Schedule &schedule,
                       const Target &target);

/// How many of the first steps should take a batch one image at a time, so that their tensors stay in the
/// cache.
size_t choose_lead(const Schedule &schedule, const Program &program, const Target &target, Int most_images);

/// Gives each tensor a place in one arena, which those that are never live together share.
Arena plan_memory(const Schedule &schedule, const Program &program, Int most_images);

} // namespace ingot
