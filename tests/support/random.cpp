#include "support/random.h"

#include "import/model.h"

#include <cmath>
#include <doctest/doctest.h>

namespace ingot::test {
namespace {

/// An Output whose terms cancel has only the reference's own rounding, which is no scale for an error. Its
/// terms, like the inputs, are about 1.
void measure_cancelled_against_one(Tensors &got, Tensors &expected)
{
    for (auto &[name, values] : expected)
        if (std::ranges::all_of(values, [](float x) { return std::abs(x) < 1e-14F; }) &&
            std::ranges::any_of(values, [](float x) { return x != 0; })) {
            values.push_back(1);
            got.at(name).push_back(1);
        }
}

} // namespace

std::string fault_against_reference(const std::string &text, const std::string &platform,
                                    const Toolchain &toolchain, double tolerance)
try {
    const Network network(text, platform, toolchain);
    const Graph graph = graph_of({{"", text}}); // as it was written, with nothing rewritten
    const Interface interface = describe_interface(graph);
    Random random(1);
    const std::string params = random_params(graph, interface, random);
    std::vector<Int> batches = {1};
    if (const std::optional<Int> most = graph.config.max_batch)
        batches.push_back(*most + random.between(1, *most));
    for (const Int batch : batches) {
        const Tensors inputs = random_inputs(graph, random, batch);
        Tensors got = network.run(params, inputs, batch),
                expected = evaluate({graph, interface, params}, inputs, batch);
        measure_cancelled_against_one(got, expected);
        if (const std::string fault = difference(got, expected, tolerance); !fault.empty())
            return fmt::format("in a batch of {}, {}", batch, fault);
    }
    return "";
} catch (const std::exception &error) {
    return error.what();
}

void check_against_reference(const std::string &text, const std::string &platform, const Toolchain &toolchain,
                             double tolerance)
{
    INFO(text);
    const std::string fault = fault_against_reference(text, platform, toolchain, tolerance);
    CHECK_MESSAGE(fault.empty(), fault);
}

} // namespace ingot::test
