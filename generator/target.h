#pragma once

#include "graph/graph.h"

namespace ingot {

/// One thread's share of each cache, in bytes.
struct Caches {
    Int l1 = 0, l2 = 0, l3 = 0;
};

/// How a CPU whose adders are apart from its multipliers takes the products of templates/crossed.h.
struct Crossing {
    double rate = 0;          ///< float products in the time of one, or 0 if it takes none
    Int most_vectors = 0;     ///< of a tile; wider ones measure slower
    bool reloads = false;     ///< each addition reads its input from memory; see vf32_cross()
    bool in_winograd = false; ///< L2 keeps up with the weights, whose blocks cannot be cut to fit L1
};

/// All that the passes know of a CPU. Its vector layer is runtime/vector/<name>.h.
struct Target {
    std::string name;
    Int lanes = 0;     ///< floats in a vector
    Int registers = 0; ///< that a tile and its operands may use
    Crossing crossing;
    double int16_rate = 0; ///< int16 products in the time of one float product, or 0 if they are no faster
    double int8_rate = 0;  ///< int8 products in the time of one float product
    double wide_code_cost = 1;  ///< how many times longer they take if a weight can exceed 128
    bool pair_sums = false;     ///< whether they come from runtime/bytes/pair_sums.h
    bool bfloat16_dots = false; ///< whether it has vf32_dot_bfloat16()
    Int dot_registers = 0;      ///< the `dot` sums that a tile may hold, each with a float sum beside it
    Caches caches;
    bool (*runs_here)() = nullptr;
    bool gpu = false;
    std::string builds_if;    ///< a preprocessor condition for its architecture, or empty for any
    std::string int8_upgrade; ///< a row that is added before this one if there are quantized layers
    std::optional<double> older_int8_rate; ///< where OLDER_CORE holds; see runtime/vector/avx2.h
};

/// Floats from row to row, where ingot is free to choose.
Int row_stride(Int channels, const Target &target);

/// The bytes past the end of the weights that kernels may prefetch; see map_pages() in runtime/memory.h.
Int fetch_margin(const Target &target);

/// Best first.
const std::vector<Target> &targets();

/// The names of the CPU and GPU targets, NN-512's name for avx512, and "native".
std::vector<std::string> platform_names();

/// The row for `platform`, with the caches to tile for.
Target choose_target(const Config &config, const std::string &platform);

/// The same for a list with commas, or if it is empty, the default. `quantized` adds the rows that serve such
/// layers better.
std::vector<Target> choose_targets(const Config &config, const std::string &list, bool quantized);

} // namespace ingot
