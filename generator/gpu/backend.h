#pragma once

#include "support/numbers.h"

#include <string>
#include <vector>

namespace ingot::gpu {

/// Threads in a warp, and outputs in a panel.
constexpr Int lanes = 32;

/// A class of cards with tensor cores.
struct Card {
    std::string name = "ALL_CARDS"; ///< in runtime/gpu/program.h
    Int shared_bytes = 0;           ///< that a group may have
    Int multiprocessors = 0;
    bool wgmma = false; ///< whether it may have that instruction
};

/// All that planning and emitting know of a GPU platform. Its spellings are in
/// runtime/gpu/<name>_prelude.h, and its device layer in runtime/gpu/<name>_device.h.
struct Backend {
    std::string name;
    std::vector<Card> cards; ///< none if it has SIMD-group matrices instead, which take floats alone
    bool one_source = false; ///< whether kernels and host code share a file, and so device pointers
    Int busy_warps = 0;      ///< that keep a large card's memory busy
    Int group_warps = 0;     ///< the most in a group of threads
    std::string host_extension;
    std::string build; ///< how to build {0}, the host's source
};

const Backend &backend_named(const std::string &name);

} // namespace ingot::gpu
