#pragma once

#include <string>

/// The standard codebooks of QuIP#, which checkpoints leave out, as the bytes of the Codebook field.
namespace ingot {

std::string d4_codebook();
std::string e8p_codebook();

} // namespace ingot
