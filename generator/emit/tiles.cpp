#include "emit/tiles.h"

#include "emit/library.h"
#include "support/text.h"

namespace ingot {
namespace {

/// "dense_add_relu" for dense_fill, tile_add and tile_relu.
std::string stem_of(const std::vector<TileCall> &calls)
{
    const std::string &fill = calls.front().function;
    std::string stem = fill.substr(0, fill.rfind("_fill"));
    for (size_t i = 1; i < calls.size(); i++)
        stem += calls[i].function.substr(calls[i].function.find('_'));
    return stem;
}

} // namespace

std::string TileWriter::unique_name(const std::string &stem)
{
    const int uses = ++stems_[stem];
    return uses == 1 ? stem : fmt::format("{}_{}", stem, uses);
}

std::string TileWriter::define_function(const std::vector<TileCall> &calls, Int rows, Int channels)
{
    using fmt::arg;
    std::string body;
    for (const TileCall &call : calls)
        body += fmt::format("    {}(t, ROWS, CHANNELS{}{});\n", call.function,
                            call.arguments.empty() ? "" : ", ", call.arguments);
    std::string &name = names_[fmt::format("{} {} {}", rows, channels, body)];
    if (name.empty()) {
        name = unique_name(fmt::format("{}_{}x{}", stem_of(calls), rows, channels));
        out_.verbatim(fill_skeleton("tile.c.in", arg("name", name), arg("rows", rows),
                                    arg("channels", channels), arg("body", body)));
    }
    return name;
}

std::string TileWriter::define(const Specialized &call)
{
    using fmt::arg;
    std::string &name = names_[call.function + " " + call.arguments];
    if (name.empty()) {
        name = unique_name(lower_case(call.function) + "_case");
        out_.verbatim(fill_skeleton("function.c.in", arg("name", name), arg("function", call.function),
                                    arg("arguments", call.arguments)));
    }
    return name;
}

std::string TileWriter::define(const TileSet &set)
{
    std::vector<std::string> members = {fmt::format(".rows = {}", set.heights.front()),
                                        fmt::format(".channels = {}", set.channels)};
    for (const auto &[member, channels] :
         {std::pair{"full", set.channels}, {"narrow", set.total_channels % set.channels}})
        for (const Int rows : set.heights)
            if (channels > 0)
                members.push_back(
                    fmt::format(".{}[{}] = {}", member, rows, define_function(set.calls, rows, channels)));

    std::string &name = names_[fmt::format("{}", fmt::join(members, ","))];
    if (name.empty()) {
        name = unique_name(stem_of(set.calls) + "_tiles");
        out_.open(fmt::format("static const tile_set {} = {{", name));
        out_.list(members);
        out_.close("};");
        out_.blank();
    }
    return name;
}

} // namespace ingot
