#include "gpu/backend.h"

#include "gpu/gpu.h"
#include "support/text.h"

namespace ingot {
namespace {

const std::vector<gpu::Backend> &backends()
{
    // An H100 has 132 multiprocessors, and each should have 16 warps.
    static const std::vector<gpu::Backend> table = {
        {"cuda", true, true, 2048, 16, ".cu",
         "Build with `nvcc -O2 -arch=sm_80 -c {0}`, or for a later card"},
        {"metal", false, false, 1024, 8, ".cpp",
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
