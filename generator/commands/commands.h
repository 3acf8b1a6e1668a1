#pragma once

#include "import/load.h"
#include "plan.h"
#include "quantize/quantize.h"

namespace ingot {

/// What the command line asks of a model.
struct Request {
    LoadOptions load;
    std::string platform;
    std::string destination;
    QuantizeOptions quantize;
    bool json = false;
};

/// Plans a model. An error in its graph comes with the place.
Plan plan_model(const Model &model, const std::string &platform);

// Each command returns what to print.
std::string compile_command(const Request &request);
std::string import_command(const Request &request);
std::string quantize_command(const Request &request);
std::string explain_command(const Request &request);
std::string random_params_command(const Request &request);

} // namespace ingot
