#include "onnx/file.h"

#include "import/file_kind.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/text.h"

#include <onnx.pb.h>

#include <ranges>

namespace ingot::onnx_import {
namespace {

namespace fs = std::filesystem;
using Proto = onnx::TensorProto;

size_t external_number(const Proto &tensor, const std::string &text)
{
    const Int number = whole_number(text).value_or(-1);
    if (number < 0)
        fail("the external data of {} has the offset or length {}", in_quotes(tensor.name()),
             in_quotes(text));
    return number;
}

/// A model may not name files outside its folder. Links count where they lead, except that the model
/// and its data may both be links into one folder, as in a download cache.
fs::path external_path(const fs::path &model, const std::string &location)
{
    const auto within = [](const fs::path &path, const fs::path &folder) {
        const fs::path relative = path.lexically_relative(folder);
        return !relative.empty() && *relative.begin() != "..";
    };
    const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
    const fs::path named = (folder / location).lexically_normal();
    if (!location.contains('\0') && fs::path(location).is_relative() && within(named, folder)) {
        fs::path real = fs::weakly_canonical(named);
        if (within(real, folder) || real.parent_path() == fs::canonical(model).parent_path())
            return real;
    }
    fail("the external data {} lies outside the model's folder", in_quotes(location));
}

template <class Stored>
constexpr auto widen = convert_bytes<Stored, double>;

template <class Repeated>
std::vector<double> raw_or(std::string_view bytes, std::vector<double> (*decode)(std::string_view),
                           const Repeated &listed)
{
    return bytes.empty() ? std::ranges::to<std::vector<double>>(listed) : decode(bytes);
}

std::vector<double> decode(const Proto &tensor, std::string_view raw)
{
    switch (tensor.data_type()) {
    case Proto::FLOAT:
        return raw_or(raw, widen<float>, tensor.float_data());
    case Proto::DOUBLE:
        return raw_or(raw, widen<double>, tensor.double_data());
    case Proto::INT64:
        return raw_or(raw, widen<int64_t>, tensor.int64_data());
    case Proto::INT32:
        return raw_or(raw, widen<int32_t>, tensor.int32_data());
    case Proto::INT16:
        return raw_or(raw, widen<int16_t>, tensor.int32_data());
    case Proto::INT8:
        return raw_or(raw, widen<int8_t>, tensor.int32_data());
    case Proto::BOOL:
    case Proto::UINT8:
        return raw_or(raw, widen<uint8_t>, tensor.int32_data());
    default:
        break;
    }
    std::vector<double> values = raw_or(raw, widen<uint16_t>, tensor.int32_data());
    for (double &value : values) {
        const auto bits = static_cast<uint16_t>(static_cast<Int>(value));
        value = tensor.data_type() == Proto::FLOAT16 ? half_to_float(bits) : bfloat_to_float(bits);
    }
    return values;
}

Array read_array(const Proto &tensor, const fs::path &model)
{
    Array array{
        {tensor.dims().begin(), tensor.dims().end()}, type_of(tensor.data_type()), {}, tensor.data_type()};
    if (array.type == Type::Other)
        return array;
    if (std::ranges::any_of(array.sizes, [](Int size) { return size < 0 || size > most_elements; }) ||
        product(array.sizes) > most_elements)
        fail("the tensor {} has a negative size, or more than the limit of {} elements",
             in_quotes(tensor.name()), most_elements);

    std::string_view raw = tensor.raw_data();
    std::optional<MappedFile> external;
    if (tensor.data_location() == Proto::EXTERNAL) {
        std::map<std::string, std::string> entries = {{"offset", "0"}};
        for (const auto &entry : tensor.external_data())
            entries[entry.key()] = entry.value();
        raw = external.emplace(external_path(model, entries["location"])).bytes();
        raw.remove_prefix(std::min(raw.size(), external_number(tensor, entries["offset"])));
        raw = raw.substr(0, entries.contains("length") ? external_number(tensor, entries["length"])
                                                       : raw.size());
    }
    array.values =
        std::make_shared<std::vector<double>>(decode(tensor, raw.substr(0, 8 * product(array.sizes) + 8)));
    if (std::ssize(*array.values) != product(array.sizes))
        fail("the tensor {} should have {} elements, but its data is cut short or too long",
             in_quotes(tensor.name()), product(array.sizes));
    return array;
}

Attribute read_attribute(const onnx::AttributeProto &attribute, const fs::path &model)
{
    switch (attribute.type()) {
    case onnx::AttributeProto::INT:
        return Int{attribute.i()};
    case onnx::AttributeProto::FLOAT:
        return attribute.f();
    case onnx::AttributeProto::STRING:
        return attribute.s();
    case onnx::AttributeProto::INTS:
        return std::vector<Int>(attribute.ints().begin(), attribute.ints().end());
    case onnx::AttributeProto::FLOATS:
        return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
    case onnx::AttributeProto::TENSOR:
        return read_array(attribute.t(), model);
    default:
        return {};
    }
}

Port read_port(const onnx::ValueInfoProto &info)
{
    const auto &tensor = info.type().tensor_type();
    Port port{info.name(), info.type().has_tensor_type()
                               ? lower_case(onnx::TensorProto_DataType_Name(tensor.elem_type()))
                               : "no tensor"};
    if (tensor.has_shape()) {
        auto &sizes = port.sizes.emplace();
        for (const auto &dimension : tensor.shape().dim())
            if (dimension.has_dim_value() && dimension.dim_value() >= 0)
                sizes.emplace_back(Int{dimension.dim_value()});
            else
                sizes.emplace_back(dimension.dim_param());
    }
    return port;
}

bool is_standard(const std::string &domain) { return domain.empty() || domain == "ai.onnx"; }

} // namespace

Type type_of(Int data_type)
{
    const auto among = [&](std::initializer_list<Int> types) {
        return std::ranges::contains(types, data_type);
    };
    if (among({Proto::FLOAT, Proto::DOUBLE, Proto::FLOAT16, Proto::BFLOAT16}))
        return Type::Float;
    return among({Proto::INT64, Proto::INT32, Proto::INT16, Proto::INT8, Proto::UINT8, Proto::BOOL})
               ? Type::Integer
               : Type::Other;
}

File read_onnx(const fs::path &path)
{
    const MappedFile mapped(path);
    const std::string_view bytes = mapped.bytes();
    onnx::ModelProto model;
    if (bytes.size() > INT32_MAX || !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
        !model.has_graph())
        fail("{} is {}", printable(path.string()),
             explain_wrong_kind(bytes).value_or("not an ONNX model, or it is truncated or corrupt"));

    File file;
    for (const auto &opset : model.opset_import())
        if (is_standard(opset.domain()))
            file.opset = opset.version();
    const onnx::GraphProto &graph = model.graph();
    for (Proto &tensor : *model.mutable_graph()->mutable_initializer()) {
        file.initializers[tensor.name()] = read_array(tensor, path);
        std::string().swap(*tensor.mutable_raw_data());
    }
    for (const auto &input : graph.input())
        if (!file.initializers.contains(input.name()))
            file.inputs.push_back(read_port(input));
    for (const auto &output : graph.output())
        file.outputs.push_back(read_port(output));
    for (const onnx::NodeProto &node : graph.node()) {
        FileNode &added = file.nodes.emplace_back(
            FileNode{node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
                     is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
                     {node.input().begin(), node.input().end()},
                     {node.output().begin(), node.output().end()}});
        for (const auto &attribute : node.attribute())
            added.attributes[attribute.name()] = read_attribute(attribute, path);
    }
    return file;
}

} // namespace ingot::onnx_import
