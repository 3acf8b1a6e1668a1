#include "host/limits.h"

#include "emit/library.h"
#include "host/built_code.h"

#include <array>
#include <memory>

namespace ingot {

MachineLimits measure_limits(const Target &target, Int threads)
{
    Library library;
    std::string text =
        "#define _DEFAULT_SOURCE 1\n" + library.paste(fmt::format("runtime/vector/{}.h", target.name));
    text += library.paste(fmt::format("runtime/bytes/{}.h", target.name));
    text += library.paste("templates/probes/limits.h");
    const BuiltCode code({{"limits.c", text}});
    constexpr int trials = 5;
    const std::unique_ptr<void, void (*)(void *)> memory(code.function<void *()>("ingot_limits_memory")(),
                                                         std::free);
    std::array<double, 3> rates{};
    if (const char *cause = code.function<const char *(ptrdiff_t, int, void *, double *)>("ingot_limits")(
            threads, trials, memory.get(), rates.data()))
        fail("cannot measure this machine: {}", cause);
    return {rates[0], rates[1], rates[2]};
}

} // namespace ingot
