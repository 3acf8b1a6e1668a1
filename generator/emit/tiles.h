#pragma once

#include "emit/writer.h"
#include "kernels/launch.h"

namespace ingot {

/// Writes tile functions and their sets. Layers that need the same one share it, so that the time
/// to build the file grows with the kinds of layer in a network, and not with their number.
class TileWriter {
public:
    explicit TileWriter(Writer &out) : out_(out) {}

    /// Defines whatever the set lacks so far, and returns its name.
    std::string define(const TileSet &set);
    std::string define(const Specialized &call);

private:
    std::string define_function(const std::vector<TileCall> &calls, Int rows, Int channels);
    std::string unique_name(const std::string &stem);

    Writer &out_;
    std::map<std::string, std::string> names_; ///< by the text that they define
    std::map<std::string, int> stems_;
};

} // namespace ingot
