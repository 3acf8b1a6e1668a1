#pragma once

#include "graph/interface.h"
#include "language/source.h"

namespace ingot {

/// An Input or Output as the model file had it.
struct ModelTensor {
    std::string name;
    std::vector<Int> sizes; ///< with the batch axis, if there is one
    bool used = true;       ///< an input that leads to no output is not in the graph
};

/// A graph's text with its parameters, whatever file they came from.
struct Model {
    Source source;
    std::optional<std::string> params;
    std::map<std::string, ModelTensor> originals;    ///< by the graph's name
    std::map<std::string, std::string> tensor_names; ///< the graph's, by the file's
    std::optional<Int> images;                       ///< in the user's arrays, if they run apart
};

/// Writes the graph and gathers the parameters of an imported model.
class ModelWriter {
public:
    /// A valid name that is like `original` and not yet taken.
    std::string fresh_name(std::string_view original);

    /// `remark` may be any text. It becomes a comment.
    void statement(const std::string &text, std::string_view remark = "");

    /// The bytes of a Params field, by its full name.
    void field(const std::string &name, std::string bytes) { fields_[name] = std::move(bytes); }

    /// Puts the fields in the order of the Params struct. `origin` names the model file.
    Model finish(const std::string &prefix, std::optional<Int> max_batch, std::string_view origin);

private:
    std::string text_;
    std::map<std::string, int> names_;
    std::map<std::string, std::string> fields_;
};

/// `text` with whatever a name may not have replaced.
std::string identifier(std::string_view text);

/// A model's graph, with shapes.
Graph graph_of(const Model &model);

} // namespace ingot
