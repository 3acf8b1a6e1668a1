#include "support/random.h"

#include "import/model.h"

#include <doctest/doctest.h>

namespace ingot::test {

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
        if (const std::string fault =
                difference(network.run(params, inputs, batch),
                           evaluate({graph, interface, params}, inputs, batch), tolerance);
            !fault.empty())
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
