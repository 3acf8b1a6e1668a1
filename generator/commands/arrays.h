#pragma once

#include "commands/commands.h"
#include "host/npy.h"
#include "reference/reference.h"

namespace ingot {

/// NAME=FILE, as given on the command line. A model with one such tensor needs no NAME.
struct NamedFile {
    std::string name, path;
};

NamedFile split_option(const std::string &option);
NpyArray read_npy(const std::string &path);

/// A model, loaded so that it fits the user's input arrays.
struct ModelWithInputs {
    Model model;
    Graph graph;
    Tensors inputs;
    Int images = 1;
    bool batch_axis = false; ///< whether the arrays of a graph had one

    /// A tensor by the model's name for it, or the graph's. `candidate` says which may be meant.
    const Node &find(const std::string &name, bool (*candidate)(const Node &), std::string_view role) const;

    /// The name and the sizes that the user knows.
    ModelTensor as_known(const Node &node) const;
};

/// Without --input, and if `may_invent`, inputs are random, as are the parameters of a graph without any.
ModelWithInputs load_with_inputs(const Request &request, bool may_invent);

} // namespace ingot
