#pragma once

#include "import/load.h"
#include "plan.h"
#include "quantize/quantize.h"

namespace ingot {

/// What the command line asks of a model.
struct Request {
    LoadOptions load;
    std::string platform, precision;
    std::string destination;
    QuantizeOptions quantize;
    std::vector<std::string> inputs, outputs; ///< NAME=FILE
    Int threads = 1, batch = 1;
    double seconds = 1;
    std::optional<double> tolerance;
    bool json = false, graphviz = false, html = false;
};

struct Outcome {
    std::string text; ///< to print
    bool passed = true;
};

/// `platform` serves if the request has none. If both are empty, the graph's does.
Plan plan_graph(Graph graph, const Request &request, const std::string &platform);

/// The same, but an error in the graph comes with its place.
Plan plan_model(const Model &model, const Request &request, const std::string &platform = "");

/// The part of a plan for several platforms that NetCreate would choose here.
const Plan &part_that_runs(const Plan &plan);

void require_params(const Model &model);

Outcome compile_command(const Request &request);
Outcome import_command(const Request &request);
Outcome quantize_command(const Request &request);
Outcome explain_command(const Request &request);
Outcome random_params_command(const Request &request);
Outcome run_command(const Request &request);
Outcome check_command(const Request &request);
Outcome bench_command(const Request &request);
Outcome limits_command(const Request &request);

} // namespace ingot
