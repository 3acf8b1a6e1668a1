#pragma once

#include "checkpoint/checkpoint.h"
#include "support/text.h"

#include <filesystem>
#include <fstream>

namespace ingot::fuzz {

/// Writes a file in the current folder, which tests/fuzz/run makes for each target. Returns its path.
inline std::string write(const std::string &name, std::string_view bytes)
{
    std::ofstream(name, std::ios::binary) << bytes;
    return name;
}

/// A refusal is a right answer to any input. Every other exception is a finding.
template <class Work>
void allow_refusal(Work work)
{
    try {
        work();
    } catch (const UserError &) {
        return;
    }
}

/// Lists a checkpoint, and imports its first MLP and its first few layers.
inline void read_checkpoint(const std::string &path)
{
    allow_refusal([&] {
        const std::string table = list_checkpoint(path);
        const std::vector<std::string_view> lines = split(table, '\n');
        allow_refusal([&] { import_checkpoint({.path = path, .prefix = "P", .mlp = 0}); });
        for (size_t i = 1; i < std::min<size_t>(lines.size(), 3); i++) {
            const std::string layer(lines[i].substr(0, lines[i].find(' ')));
            allow_refusal([&] { import_checkpoint({.path = path, .prefix = "P", .layers = {layer}}); });
        }
    });
}

} // namespace ingot::fuzz

#define FUZZ_TARGET(bytes)                                                                                   \
    static void fuzz_one(std::string_view);                                                                  \
    extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)                                  \
    {                                                                                                        \
        fuzz_one({reinterpret_cast<const char *>(data), size});                                              \
        return 0;                                                                                            \
    }                                                                                                        \
    static void fuzz_one(std::string_view bytes)
