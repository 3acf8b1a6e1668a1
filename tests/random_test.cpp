// Seeded random graphs against the reference. INGOT_FIRST_SEED and INGOT_SEEDS choose others.

#include "support/random.h"

#include <doctest/doctest.h>

namespace ingot::test {
namespace {

void check_random_graphs(const std::string &platform)
{
    // Each platform draws its own graphs.
    const Int first = setting("INGOT_FIRST_SEED", 1'000'000 * std::ssize(platform));
    for (Int seed = first; seed < first + setting("INGOT_SEEDS", 20); seed++) {
        CAPTURE(seed);
        Random random(seed);
        check_against_reference(random_graph(random), platform);
    }
}

PLATFORM_TEST("random graphs", check_random_graphs)

} // namespace
} // namespace ingot::test
