#include "support/random.h"

#include "import/model.h"

#include <doctest/doctest.h>

namespace ingot::test {

void check_against_reference(const std::string &text, const std::string &platform, const Toolchain &toolchain,
                             double tolerance)
{
    INFO(text);
    const Network network(text, platform, toolchain);
    const Graph graph = graph_of({{"", text}}); // as it was written, with nothing rewritten
    const Interface interface = describe_interface(graph);
    Random random(1);
    const std::string params = random_params(graph, interface, random);
    std::vector<Int> batches = {1};
    if (const std::optional<Int> most = graph.config.max_batch)
        batches.push_back(*most + random.between(1, *most));
    for (const Int batch : batches) {
        CAPTURE(batch);
        const Tensors inputs = random_inputs(graph, random, batch);
        check_close(network.run(params, inputs, batch), evaluate({graph, interface, params}, inputs, batch),
                    tolerance);
    }
}

} // namespace ingot::test
