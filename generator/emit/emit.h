#pragma once

#include "emit/library.h"
#include "plan.h"
#include "support/files.h"

namespace ingot {

/// <Prefix>.h and <Prefix>.c.
std::vector<OutputFile> emit(const Plan &plan);

std::string emit_header(const Plan &plan);
std::string emit_source(const Plan &plan);

/// The kernels that the plan uses, its tile functions and steps, and a `program` named `network`.
std::string emit_program(const Plan &plan, Library &library);

// Pieces of every back end's header.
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

} // namespace ingot
