#pragma once

#include "support/numbers.h"

/// What ingot refuses. `ingot doc` prints these.
namespace ingot::limits {

constexpr Int graph_bytes = 64 * mib;
constexpr Int statements = 100'000;
constexpr Int integer = (Int{1} << 31) - 1;
constexpr Int rank = 8;
constexpr Int resampled = Int{1} << 20; ///< rows or columns of a Resize, Pad or ConvTranspose
constexpr Int batch = 65536;

/// In one tensor at its largest batch, padding included, and in one parameter field.
constexpr int log2_elements = 36;
constexpr Int elements = Int{1} << log2_elements;

} // namespace ingot::limits
