#pragma once

#include "plan.h"

/// The pieces of the emitted API that every back end shares.
namespace ingot {

std::string public_types(const Plan &plan);
std::string argument_table(const Plan &plan);

/// The tensors in the signature of an inference function: ", float *aData, float *bData".
std::string tensor_parameters(const Plan &plan);

/// The names of those parameters.
std::string tensor_arguments(const Plan &plan, std::string_view separator);

/// The declarations that only some graphs have: batched inference and decompression.
std::string optional_functions(const Plan &plan);

/// Fills `skeleton` for EngineInference, and for EngineInferenceBatch if the graph has it.
std::string inference_functions(const Plan &plan, const std::string &skeleton);

/// The definition of a Decompress function, which runs entry `index` of a list in a Net of type `state`.
std::string decompress_function(const Plan &plan, NodeId layer, const char *state, size_t index);

} // namespace ingot
