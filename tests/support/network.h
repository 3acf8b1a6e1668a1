#pragma once

#include "plan.h"
#include "reference/reference.h"
#include "support/system.h"

#include <set>

namespace ingot::test {

inline constexpr const char *clang = "clang-22", *clang_for_cpp = "clang++-22";
inline const std::vector<std::string> fast_math = {"-O3", "-ffast-math"}; ///< Clang deprecates -Ofast

Plan plan_for(const std::string &text, const std::string &platform = "");

/// Whether this CPU has the platform's instructions.
bool runs_here(const std::string &platform);

/// Both, unless they are the same.
std::set<std::string> native_and(const std::string &platform);

/// Whether INGOT_THOROUGH is 1. Otherwise tests take a sample of their combinations, and optimize less.
bool thorough();

/// Whether to check the case with this index. A sample takes every other one.
bool sampled(Int index);

/// The same for a platform's cases: those that run slowly here, emulated or portable, take every other one.
bool sampled_on(const std::string &platform, Int index);

/// Optimizing takes most of a test's time. Without __OPTIMIZE__, kernels force no inlining or unrolling.
inline const std::vector<std::string> light_flags = {"-O1", "-U__OPTIMIZE__", "-Wno-maybe-uninitialized"};

/// How to build emitted code.
struct Toolchain {
    std::string compiler = "gcc";
    std::vector<std::string> flags = thorough() ? std::vector<std::string>{"-O2"} : light_flags;
    /// Whether to go through SIMDe. By default, where this CPU lacks the platform or INGOT_EMULATE is 1.
    std::optional<bool> emulate;
    std::vector<std::string> launcher; ///< what runs the programs, if this CPU does not
};

inline const Toolchain optimized{"gcc", {"-O2"}}, unoptimized{"gcc", {"-O0"}}, tcc{"tcc", {}};

/// Whether all of these programs are on the PATH. If not, it marks the test as skipped.
bool have_tools(const std::vector<std::string> &tools);

/// A graph that is compiled and built, with warnings as errors.
class Network {
public:
    Network(const std::string &text, const std::string &platform, const Toolchain &toolchain = {});

    /// Returns the Outputs.
    Tensors run(const std::string &params, const Tensors &inputs, Int batch = 1) const;

    /// Links a test's own C program with the network. It may include "glue.h". Returns its path.
    std::string link(const fs::path &source, const std::vector<std::string> &more_flags = {}) const;

    Plan plan;
    TemporaryFolder folder;
    std::vector<std::string> launcher;

private:
    std::vector<std::string> compiler_;
};

/// Empty if max |got - expected| <= tolerance * max |expected| in each tensor.
std::string difference(const Tensors &got, const Tensors &expected, double tolerance);

/// Fails the test if there is a difference.
void check_close(const Tensors &got, const Tensors &expected, double tolerance = 1e-4);

/// A test case for each platform, so that they can run side by side. avx512zen stands for avx512zen5
/// and avx512vnni too, whose few parts of their own have other tests.
#define PLATFORM_TEST(name, function)                                                                        \
    TEST_CASE(name " on avx512zen") { function("avx512zen"); }                                               \
    TEST_CASE(name " on avx512") { function("avx512"); }                                                     \
    TEST_CASE(name " on avx2") { function("avx2"); }                                                         \
    TEST_CASE(name " on portable") { function("portable"); }

} // namespace ingot::test
