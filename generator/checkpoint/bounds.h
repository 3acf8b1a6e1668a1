#pragma once

#include "support/numbers.h"

/// What ingot refuses in a checkpoint. docs/checkpoints.md lists these.
namespace ingot::limits {

constexpr Int checkpoint_files = 10'000;
constexpr Int checkpoint_tensors = 1'000'000;
constexpr Int tensor_rank = 8;
constexpr Int tensor_name_bytes = 512;
constexpr Int metadata_entries = 100'000;
constexpr Int nesting = 64;
constexpr Int json_bytes = 100 * mib;
constexpr Int json_values = 4'000'000;

} // namespace ingot::limits
