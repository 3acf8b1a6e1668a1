#include "fuzz.h"

using namespace ingot::fuzz;

/// The input is config.json, a zero byte, and model.safetensors.
FUZZ_TARGET(bytes)
{
    const size_t end = std::min(bytes.find('\0'), bytes.size());
    write("config.json", bytes.substr(0, end));
    read_checkpoint(write("model.safetensors", bytes.substr(std::min(end + 1, bytes.size()))));
}
