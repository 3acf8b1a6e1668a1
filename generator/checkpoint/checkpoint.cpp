#include "checkpoint/checkpoint.h"

namespace ingot {

bool is_checkpoint(const std::string &path) { return path.ends_with(".gguf"); }
std::string list_checkpoint(const std::string &path) { fail("{}: checkpoints are not supported", path); }
Model import_checkpoint(const LoadOptions &options)
{
    fail("{}: checkpoints are not supported", options.path);
}

} // namespace ingot
