#pragma once

#include "target.h"

/// What the CPU that runs ingot has.
namespace ingot::cpu {

bool has_avx2();
bool has_avx512();
bool has_avx512_bytes();
bool has_avx512_vnni();
bool is_zen_with_avx512();
bool is_zen5_or_later();
bool has_neon();
bool has_neon_dot();

/// A size is 0 or less where the system does not know it.
Caches caches();

} // namespace ingot::cpu
