#include "target.h"

#include "gpu/gpu.h"
#include "support/text.h"

#include <algorithm>
#include <unistd.h>

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

#if defined(__x86_64__)
#define X86_HAS(feature) (__builtin_cpu_supports(feature) != 0)
#define X86_IS(maker) (__builtin_cpu_is(maker) != 0)
#else
#define X86_HAS(feature) false
#define X86_IS(maker) false
#endif

namespace ingot {
namespace {

constexpr const char *x86 = "(defined(__x86_64__) || defined(__i386__)) && defined(__GNUC__)";
constexpr const char *arm = "defined(__aarch64__) && defined(__ARM_NEON)";

#if defined(__aarch64__)
constexpr bool on_arm = true;
#else
constexpr bool on_arm = false;
#endif

bool has_x86_dot_products() { return X86_HAS("avx512vnni") && X86_HAS("avx512bw") && X86_HAS("avx512vl"); }

bool has_arm_dot_products()
{
#if defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__APPLE__)
    return on_arm;
#else
    return false;
#endif
}

/// A size is 0 or less where the system does not know it.
Caches host_caches()
{
#if defined(__APPLE__)
    const auto read = [](const char *name) {
        Int bytes = 0;
        size_t size = sizeof bytes;
        sysctlbyname(name, &bytes, &size, nullptr, 0);
        return bytes;
    };
    Caches caches{read("hw.l1dcachesize"), read("hw.l2cachesize"), read("hw.l3cachesize")};
#elif defined(_SC_LEVEL1_DCACHE_SIZE)
    Caches caches{sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
                  sysconf(_SC_LEVEL3_CACHE_SIZE)};
#else
    Caches caches;
#endif
    // A virtual machine with a few cores reports the L3 of the whole package, most of which is out of reach.
    caches.l3 = std::min(caches.l3 / std::max<Int>(1, sysconf(_SC_NPROCESSORS_CONF)), 16 * mib);
    return caches;
}

Target native_target()
{
    Target target = *std::ranges::find_if(targets(), [](const Target &row) { return row.runs_here(); });
    const Caches host = host_caches();
    if (host.l1 > 0 && host.l2 > 0)
        target.caches = {host.l1, host.l2, std::max<Int>(host.l3, 0)};
    return target;
}

} // namespace

/// Rows begin on vector boundaries, unless they are so short that a filter row is better read as
/// one run. A stride of whole KiB would send the rows of a tile to the same few cache sets.
Int row_stride(Int channels, const Target &target)
{
    if (channels < target.lanes)
        return channels;
    const Int stride = round_up(channels, target.lanes);
    return stride * float_bytes % kib == 0 ? stride + 16 : stride;
}

const std::vector<Target> &targets()
{
    // On portable, one register is left for the product, as there may be no fused multiply-add.
    // On neon, two are left for constants, without which the quantized tiles spill.
    // clang-format off
    static const std::vector<Target> table = {
    //   name          lanes registers crossed int16 int8 wide dots  caches
        {"avx512zen",  16,   32,       1.25,   2,    4,   1,   12,   {32 * kib, 1024 * kib, 4096 * kib},
         [] { return has_x86_dot_products() && X86_HAS("avx512vbmi") && X86_IS("amd"); }, false, x86},
        {"avx512vnni", 16,   32,       0,      2,    4,   1,   12,   {32 * kib, 1024 * kib, 1408 * kib},
         has_x86_dot_products, false, x86},
        {"avx512",     16,   32,       0,      0,    1.5, 3,   4,    {32 * kib, 1024 * kib, 1408 * kib},
         [] { return X86_HAS("avx512f"); }, false, x86},
        {"avx2",       8,    16,       0,      1.5,  3,   3,   8,    {32 * kib, 512 * kib, 2048 * kib},
         [] { return X86_HAS("avx2") && X86_HAS("fma"); }, false, x86},
        {"neondot",    4,    30,       0,      0,    4,   2,   12,   {64 * kib, 512 * kib, 1024 * kib},
         has_arm_dot_products, false, arm},
        {"neon",       4,    30,       0,      0,    1,   2,   8,    {32 * kib, 256 * kib, 0},
         [] { return on_arm; }, false, arm, "neondot"},
        {"portable",   4,    15,       0,      0,    0.5, 1,   4,    {32 * kib, 256 * kib, 1024 * kib},
         [] { return true; }},
    };
    // clang-format on
    return table;
}

std::vector<std::string> platform_names()
{
    std::vector<std::string> names = names_of(targets());
    std::ranges::copy(names_of(gpu_targets()), std::back_inserter(names));
    names.insert(names.end(), {"native", "AVX512Float32"});
    return names;
}

Target choose_target(const Config &config, std::string platform)
{
    if (platform.empty())
        platform = config.platform;
    if (platform == "native")
        return native_target();
    if (const Target *gpu = find_named(gpu_targets(), platform))
        return *gpu;
    const Target *row = find_named(targets(), platform == "AVX512Float32" ? "avx512" : platform);
    if (row == nullptr)
        fail("{} is not a platform{}", in_quotes(platform), suggestion_or_list(platform, platform_names()));

    Target target = *row;
    Caches &caches = target.caches;
    caches.l1 = std::clamp(config.l1_bytes.value_or(caches.l1), kib, 1024 * mib);
    if (config.l2_bytes)
        caches.l2 = caches.l1 + std::min(*config.l2_bytes, 1024 * mib);
    caches.l3 = std::min(config.l3_bytes.value_or(caches.l3), 1024 * mib);
    return target;
}

} // namespace ingot
