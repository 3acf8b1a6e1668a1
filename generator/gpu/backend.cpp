#include "gpu/backend.h"

#include "gpu/gpu.h"
#include "support/text.h"

namespace ingot {
namespace {

const std::vector<gpu::Backend> &backends()
{
    // The large card is an H100, each of whose multiprocessors should have 16 warps. The small one has the
    // multiprocessors of an A100 and the shared memory of an RTX 3090.
    static const std::vector<gpu::Card> cards = {{"LARGE_CARDS", 227 << 10, 132, true},
                                                 {"SMALL_CARDS", 99 << 10, 108}};
    static const std::vector<gpu::Backend> table = {
        {"cuda", cards, true, 2048, 16, ".cu",
         "Build with `nvcc -O2 -arch=sm_80 -c {0}`, or for a later card: sm_90a for an H100"},
        {"metal",
         {},
         false,
         1024,
         8,
         ".cpp",
         "Build with `c++ -std=c++17 -O2 -c {0}`; link -framework Metal, Foundation and CoreGraphics"},
    };
    return table;
}

} // namespace

const gpu::Backend &gpu::backend_named(const std::string &name) { return *find_named(backends(), name); }

const std::vector<Target> &gpu_targets()
{
    static const std::vector<Target> table = [] {
        std::vector<Target> rows;
        for (const gpu::Backend &backend : backends())
            rows.push_back({.name = backend.name, .lanes = gpu::lanes, .gpu = true});
        return rows;
    }();
    return table;
}

} // namespace ingot
