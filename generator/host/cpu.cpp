#include "host/cpu.h"

#include <algorithm>
#include <array>
#include <unistd.h>

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

#if defined(__x86_64__)
#include <cpuid.h>
#define X86_HAS(feature) (__builtin_cpu_supports(feature) != 0)
#define X86_IS(maker) (__builtin_cpu_is(maker) != 0)
#else
#define X86_HAS(feature) false
#define X86_IS(maker) false
#endif

namespace ingot::cpu {

bool has_avx2() { return X86_HAS("avx2") && X86_HAS("fma"); }
bool has_avx512() { return X86_HAS("avx512f"); }
bool has_avx512_bytes() { return X86_HAS("avx512bw") && X86_HAS("avx512vl"); }
bool has_avx512_vnni() { return has_avx512_bytes() && X86_HAS("avx512vnni"); }
bool is_zen_with_avx512() { return has_avx512_vnni() && X86_HAS("avx512vbmi") && X86_IS("amd"); }

bool is_zen5_or_later()
{
    std::array<unsigned, 4> words{};
#if defined(__x86_64__)
    __get_cpuid(1, words.data(), &words[1], &words[2], &words[3]);
#endif
    const unsigned family = 15 + (words[0] >> 20 & 255);
    return is_zen_with_avx512() && family >= 26;
}

bool has_neon()
{
#if defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

bool has_neon_dot()
{
#if defined(__aarch64__) && defined(__linux__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__APPLE__)
    return has_neon();
#else
    return false;
#endif
}

Caches caches()
{
#if defined(__APPLE__)
    const auto read = [](const char *name) {
        Int bytes = 0;
        size_t size = sizeof bytes;
        sysctlbyname(name, &bytes, &size, nullptr, 0);
        return bytes;
    };
    Caches sizes{read("hw.l1dcachesize"), read("hw.l2cachesize"), read("hw.l3cachesize")};
#elif defined(_SC_LEVEL1_DCACHE_SIZE)
    Caches sizes{sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
                 sysconf(_SC_LEVEL3_CACHE_SIZE)};
#else
    Caches sizes;
#endif
    // A virtual machine with a few cores reports the L3 of the whole package, most of which is out of reach.
    sizes.l3 = std::min(sizes.l3 / std::max<Int>(1, sysconf(_SC_NPROCESSORS_CONF)), 16 * mib);
    return sizes;
}

} // namespace ingot::cpu
