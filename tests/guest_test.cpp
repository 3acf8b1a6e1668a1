// Emitted code as a guest in other people's programs.

#include "support/network.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

void check_denormals(const std::string &platform)
{
    const Network network("Config Prefix=Net Input ToTensor=x Channels=200000\n"
                          "Add FromTensor1=x FromTensor2=x ToTensor=y Output FromTensor=y",
                          platform);
    must_run({network.link(programs / "denormals.c")});
}

PLATFORM_TEST("denormals are flushed in every thread, but not for the caller", check_denormals)

TEST_CASE("Engines come and go with the same bits and flat memory")
{
    const Network network(
        "Config Prefix=Net Input ToTensor=x Shape=16x12x12\n"
        "Conv FromTensor=x ToTensor=y ToChannels=32 FilterH=3 FilterW=3 Output FromTensor=y",
        "native");
    must_run({network.link(programs / "soak.c"), std::to_string(setting("INGOT_INFERENCES", 50'000))});
}

TEST_CASE("tensors and parameters may exceed 4 GiB")
{
    if (setting("INGOT_HUGE", 0) == 0) {
        fmt::print("SKIPPED: INGOT_HUGE=1 runs this, in 16 GB of memory\n");
        return;
    }
    for (const char *layers :
         {"Shape=16x8300x8300 Conv FromTensor=x ToTensor=a ToChannels=16 FilterH=3 FilterW=3\n"
          "Pooling FromTensor=a ToTensor=y Kind=Max FilterH=6 FilterW=6 StrideH=6 StrideW=6",
          "Channels=50000 FullyConnected FromTensor=x ToTensor=y ToChannels=45000"}) {
        const Network network(
            fmt::format("Config Prefix=Net Input ToTensor=x {} Output FromTensor=y", layers), "native");
        CHECK(must_run({network.link(programs / "huge.c")}).empty());
    }
}

} // namespace
} // namespace ingot::test
