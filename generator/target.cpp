#include "target.h"

#include "gpu/gpu.h"
#include "host/cpu.h"
#include "support/text.h"

#include <algorithm>

namespace ingot {
namespace {

constexpr const char *x86 = "(defined(__x86_64__) || defined(__i386__)) && defined(__GNUC__)";
constexpr const char *arm = "defined(__aarch64__) && defined(__ARM_NEON)";

Target native_target()
{
    Target target = *std::ranges::find_if(targets(), [](const Target &row) { return row.runs_here(); });
    const Caches host = cpu::caches();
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

/// Two of the largest windows of templates/quant.h. Firmware takes portable, and has more need of the memory.
Int fetch_margin(const Target &target) { return target.name == "portable" ? 0 : 128 * kib; }

const std::vector<Target> &targets()
{
    // On portable, one register is left for the product, as there may be no fused multiply-add.
    // On neon, two are left for constants, without which the quantized tiles spill.
    constexpr Crossing zen5{.rate = 1.25, .most_vectors = 3};
    constexpr Crossing zen4{.rate = 1.33, .most_vectors = 4, .reloads = true, .in_winograd = true};
    // clang-format off
    static const std::vector<Target> table = {
    //   name          lanes registers crossing int16 int8 wide pairs  bf16   dots  caches
        {"avx512zen5", 16,   32,       zen5,    2,    4,   1,   false, true,  12,   {32 * kib, 1024 * kib, 4096 * kib},
         cpu::is_zen5_or_later, false, x86},
        {"avx512zen",  16,   32,       zen4,    2,    4,   1,   false, true,  12,   {32 * kib, 1024 * kib, 4096 * kib},
         cpu::is_zen_with_avx512, false, x86},
        {"avx512vnni", 16,   32,       {},      2,    4,   1,   false, false, 12,   {32 * kib, 1024 * kib, 1408 * kib},
         cpu::has_avx512_vnni, false, x86},
        {"avx512bw",   16,   32,       {},      0,    2,   1.5, true,  false, 12,   {32 * kib, 1024 * kib, 1408 * kib},
         cpu::has_avx512_bytes, false, x86},
        {"avx512",     16,   32,       {},      0,    1.5, 2,   true,  false, 4,    {32 * kib, 1024 * kib, 1408 * kib},
         cpu::has_avx512, false, x86},
        {"avx2",       8,    16,       {},      1.5,  3,   2,   true,  false, 8,    {32 * kib, 512 * kib, 2048 * kib},
         cpu::has_avx2, false, x86, "", 2},
        {"neondot",    4,    30,       {},      0,    4,   2,   false, false, 12,   {64 * kib, 512 * kib, 1024 * kib},
         cpu::has_neon_dot, false, arm},
        {"neon",       4,    30,       {},      0,    1,   2,   false, false, 8,    {32 * kib, 256 * kib, 0},
         cpu::has_neon, false, arm, "neondot"},
        {"portable",   4,    15,       {},      0,    0.5, 1,   false, false, 4,    {32 * kib, 256 * kib, 1024 * kib},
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

Target choose_target(const Config &config, const std::string &platform)
{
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

std::vector<Target> choose_targets(const Config &config, const std::string &list, bool quantized)
{
    // avx512 has no byte instructions, and multiplies int8 more slowly than any of these.
    const char *by_default = quantized ? "avx512vnni,avx512bw,avx2" : "avx512";
    const std::string terminated = (list.empty() ? by_default : list) + ',';
    std::vector<Target> chosen;
    const auto add = [&](const Target &target) {
        if (find_named(chosen, target.name) != nullptr)
            return;
        if (!chosen.empty() && (target.gpu || chosen.back().gpu))
            fail("a list of platforms may have only CPUs; compile {} by itself",
                 target.gpu ? target.name : chosen.back().name);
        // Within an architecture, a CPU that has one row of the table has all the later ones.
        for (const Target &earlier : chosen)
            if ((earlier.builds_if.empty() || earlier.builds_if == target.builds_if) &&
                find_named(targets(), earlier.name) > find_named(targets(), target.name))
                fail("{} would never run, because {} comes before it; list the best platform first",
                     target.name, earlier.name);
        chosen.push_back(target);
    };
    for (const std::string_view name : split(terminated, ',')) {
        if (name.empty())
            fail("the list of platforms {} has an empty entry", in_quotes(list));
        const Target target = choose_target(config, std::string(name));
        if (quantized && name != "native" && !target.int8_upgrade.empty())
            add(choose_target(config, target.int8_upgrade));
        add(target);
    }
    return chosen;
}

} // namespace ingot
