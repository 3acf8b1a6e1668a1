#include "commands/arrays.h"

#include "host/network.h"
#include "kernels/records.h"
#include "support/text.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace ingot {
namespace {

/// The largest difference, relative to the largest finite expected value.
double relative_error(const std::vector<float> &got, const std::vector<float> &expected)
{
    double difference = 0;
    double largest = std::numeric_limits<float>::min();
    for (size_t i = 0; i < got.size(); i++) {
        if (std::isfinite(got[i]) && std::isfinite(expected[i])) {
            difference = std::max(difference, std::abs(double{got[i]} - expected[i]));
            largest = std::max<double>(largest, std::abs(expected[i]));
        } else if (got[i] != expected[i] && !(std::isnan(got[i]) && std::isnan(expected[i]))) {
            return std::numeric_limits<double>::max();
        }
    }
    return difference / largest;
}

class Checker {
public:
    explicit Checker(const Request &request) : request_(request), loaded_(load_with_inputs(request, true))
    {
        for (const std::string &option : request.outputs) {
            const NamedFile file = split_option(option);
            const auto computed = [](const Node &node) { return !node.is<op::Input>(); };
            const auto output = [](const Node &node) { return node.is_output; };
            const Node &node = loaded_.find(file.name, file.name.empty() ? +output : +computed, "tensor");
            given_[node.name] = read_npy(file.path).values;
            if (std::ssize(given_[node.name]) != loaded_.images * node.shape.elements())
                fail("{} has {} elements, but {} has {}", printable(file.path), given_[node.name].size(),
                     node.name, loaded_.images * node.shape.elements());
        }
    }

    Outcome run() const
    {
        const Plan &plan = part_that_runs(plan_);
        const double tolerance = request_.tolerance.value_or(default_tolerance(plan));
        const auto strays = [&](const Error &error) { return error.size > tolerance; };
        const std::vector<Error> errors = compare({}, given_);
        const bool passed = std::ranges::none_of(errors, strays);

        // Only now are the steps' results made Outputs, which leaves what is fused as it was.
        std::optional<Error> first;
        if (!passed) {
            std::set<std::string> results;
            for (const Step &step : plan.schedule.steps) {
                results.insert(plan.schedule.tensors[step.result].name);
                for (const Step &sibling : step.siblings)
                    results.insert(plan.schedule.tensors[sibling.result].name);
            }
            const std::vector<Error> all = given_.empty() ? compare(results, {}) : errors;
            first = std::ranges::any_of(all, strays) ? *std::ranges::find_if(all, strays)
                                                     : *std::ranges::find_if(errors, strays);
        }
        return {request_.json ? as_json(errors, first, tolerance) : as_text(errors, first, tolerance),
                passed};
    }

private:
    struct Error {
        const Node *node;
        double size;
    };

    static double default_tolerance(const Plan &plan)
    {
        for (NodeId id = 0; id < plan.graph.nodes.size(); id++)
            if (const auto *layer = std::get_if<op::QuantizedLinear>(&plan.graph[id].operation))
                if (layer->int8() || record_kinds(plan.graph, id, plan.target).front().bfloat16)
                    return 5e-2;
        return plan.program.int16 ? 1e-2 : 1e-3;
    }

    Tensors compute(const Graph &graph, const Request &request) const
    {
        const Plan plan = plan_graph(graph, request, "native");
        LoadedNetwork network(plan, *loaded_.model.params, request.threads);
        network.set_inputs(loaded_.inputs, loaded_.images);
        network.infer();
        return network.outputs();
    }

    const char *standard() const
    {
        return !given_.empty()    ? "the given arrays"
               : against_float32_ ? "float32"
                                  : "the double-precision reference";
    }

    /// The error of each tensor in `expected`, or if that is empty, of each Output and of `more`
    /// against the standard. In the order of the graph.
    std::vector<Error> compare(const std::set<std::string> &more, Tensors expected) const
    {
        Graph graph = loaded_.graph;
        for (Node &node : graph.nodes)
            node.is_output |=
                !node.is<op::Input>() && (more.contains(node.name) || expected.contains(node.name));
        Request exact = request_;
        exact.precision = "float32";
        if (expected.empty())
            expected = against_float32_ ? compute(graph, exact)
                                        : evaluate({graph, describe_interface(graph), *loaded_.model.params},
                                                   loaded_.inputs, loaded_.images);
        const Tensors got = compute(graph, request_);
        std::vector<Error> errors;
        for (const Node &node : loaded_.graph.nodes)
            if (expected.contains(node.name))
                errors.push_back({&node, relative_error(got.at(node.name), expected[node.name])});
        return errors;
    }

    std::string as_text(const std::vector<Error> &errors, const std::optional<Error> &first,
                        double tolerance) const
    {
        std::string text =
            fmt::format("Largest error against {}, relative to the largest value:\n", standard());
        for (const Error &error : errors)
            text += fmt::format("  {:.1e}  {}\n", error.size, printable(loaded_.as_known(*error.node).name));
        if (!first)
            return text + fmt::format("All are within {}.\n", tolerance);
        return text + fmt::format("The first layer that strays past {} is {} ({}, {}:{}), by {:.1e}.\n",
                                  tolerance, first->node->name, first->node->statement,
                                  printable(loaded_.graph.file), first->node->where.line, first->size);
    }

    std::string as_json(const std::vector<Error> &errors, const std::optional<Error> &first,
                        double tolerance) const
    {
        nlohmann::ordered_json json = {
            {"passed", !first}, {"against", standard()}, {"tolerance", tolerance}, {"first_stray", nullptr}};
        for (const Error &error : errors)
            json["errors"][loaded_.as_known(*error.node).name] = error.size;
        if (first)
            json["first_stray"] = {
                {"name", first->node->name}, {"line", first->node->where.line}, {"error", first->size}};
        return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
    }

    const Request &request_;
    ModelWithInputs loaded_;
    Tensors given_;
    Plan plan_ = plan_model(loaded_.model, request_, "native");
    bool against_float32_ = part_that_runs(plan_).program.int16;
};

} // namespace

Outcome check_command(const Request &request) { return Checker(request).run(); }

} // namespace ingot
