#pragma once

#include "support/arrays.h"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <variant>

/// An ONNX file as plain data, so that one source alone needs protobuf.
namespace ingot::onnx_import {

enum class Type { Float, Integer, Other };

/// Doubles hold every float, and every integer that a size can be.
struct Array {
    Sizes sizes;
    Type type = Type::Float;
    std::shared_ptr<const std::vector<double>> values;
    Int data_type = 0; ///< ONNX's, of a constant that is stored, or computed element by element
};

/// The first alternative stands for any kind that no supported operator takes.
using Attribute =
    std::variant<std::monostate, Int, float, std::string, std::vector<Int>, std::vector<float>, Array>;

struct FileNode {
    std::string name, op;
    std::vector<std::string> inputs, outputs;
    std::map<std::string, Attribute> attributes;
};

struct Port {
    std::string name;
    std::string type;
    /// A size, or else a symbol, which may be empty. Null if the rank is unknown.
    std::optional<std::vector<std::variant<Int, std::string>>> sizes;
};

struct File {
    Int opset = 0;
    std::vector<Port> inputs, outputs;
    std::map<std::string, Array> initializers;
    std::vector<FileNode> nodes;
};

/// The most elements in a constant.
constexpr Int most_elements = Int{1} << 29;

File read_onnx(const std::filesystem::path &path);

/// Of a TensorProto.DataType.
Type type_of(Int data_type);

} // namespace ingot::onnx_import
