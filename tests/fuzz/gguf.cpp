#include "fuzz.h"

using namespace ingot::fuzz;

FUZZ_TARGET(bytes) { read_checkpoint(write("model.gguf", bytes)); }
