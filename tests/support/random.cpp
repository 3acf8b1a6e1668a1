#include "support/random.h"

#include <doctest/doctest.h>

namespace ingot::test {

void check_against_reference(const std::string &text, const std::string &platform, const Toolchain &toolchain,
                             double tolerance)
{
    INFO(text);
    const Network network(text, platform, toolchain);
    const Plan &plan = network.plan;
    Random random(1);
    const std::string params = random_params(plan.graph, plan.interface, random);
    std::vector<Int> batches = {1};
    if (const std::optional<Int> most = plan.graph.config.max_batch)
        batches.push_back(*most + random.between(1, *most));
    for (const Int batch : batches) {
        CAPTURE(batch);
        const Tensors inputs = random_inputs(plan.graph, random, batch);
        check_close(network.run(params, inputs, batch),
                    evaluate({plan.graph, plan.interface, params}, inputs, batch), tolerance);
    }
}

} // namespace ingot::test
