#include "fuzz.h"

#include "host/npy.h"

FUZZ_TARGET(bytes)
{
    ingot::fuzz::allow_refusal([&] { ingot::format_npy(ingot::parse_npy(bytes)); });
}
