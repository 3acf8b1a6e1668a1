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

} // namespace ingot
