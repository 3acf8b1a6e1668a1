#include "support/random.h"

#include "support/reference.h"

#include <cmath>
#include <doctest/doctest.h>

namespace ingot::test {
namespace {

std::vector<float> uniform_floats(Random &random, Int count, float least, float most)
{
    std::vector<float> values(count);
    for (float &value : values)
        value = random.uniform(least, most);
    return values;
}

} // namespace

std::string random_params(const Plan &plan, Random &random)
{
    std::string params;
    for (const ParamField &field : plan.interface.fields) {
        const Int count = product(field.sizes);
        const float bound =
            field.suffix == "Weights"
                ? std::sqrt(3 * static_cast<float>(field.sizes[0]) / static_cast<float>(count))
                : 1;
        params += to_bytes(field.suffix == "Variances" ? uniform_floats(random, count, 0.3F, 2)
                                                       : uniform_floats(random, count, -bound, bound));
    }
    return params;
}

Tensors random_inputs(const Plan &plan, Random &random, Int batch)
{
    Tensors inputs;
    for (const Node &node : plan.graph.nodes)
        if (node.is<op::Input>())
            inputs[node.name] = uniform_floats(random, batch * node.shape.elements(), -2, 2);
    return inputs;
}

void check_against_reference(const std::string &text, const std::string &platform, const Toolchain &toolchain,
                             double tolerance)
{
    INFO(text);
    const Network network(text, platform, toolchain);
    const Plan &plan = network.plan;
    Random random(1);
    const std::string params = random_params(plan, random);
    std::vector<Int> batches = {1};
    if (const std::optional<Int> most = plan.graph.config.max_batch)
        batches.push_back(*most + random.between(1, *most));
    for (const Int batch : batches) {
        CAPTURE(batch);
        const Tensors inputs = random_inputs(plan, random, batch);
        check_close(network.run(params, inputs, batch),
                    evaluate(plan.graph, plan.interface, params, inputs, batch), tolerance);
    }
}

} // namespace ingot::test
