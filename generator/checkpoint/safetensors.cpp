#include "checkpoint/safetensors.h"

#include "checkpoint/bounds.h"
#include "checkpoint/json.h"
#include "import/file_kind.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/text.h"

#include <set>

namespace ingot {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, Int> element_bytes = {
    {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"U16", 2}, {"I16", 2}, {"F16", 2},
    {"BF16", 2}, {"U32", 4}, {"I32", 4}, {"F32", 4},     {"U64", 8},     {"I64", 8}, {"F64", 8}};

StoredTensor read_tensor(const Json &entry, std::string_view data)
{
    StoredTensor tensor{tensor_name(entry.name), printable(entry.at("dtype").string().substr(0, 16))};
    for (const Json &size : entry.at("shape").items()) {
        if (size.integer() < 0 || std::ssize(tensor.sizes) == limits::tensor_rank)
            fail("{} has a negative size, or more than {} axes", tensor.name, limits::tensor_rank);
        tensor.sizes.push_back(size.integer());
    }
    const std::vector<Json> &offsets = entry.at("data_offsets").items();
    if (offsets.size() != 2 || offsets[0].integer() < 0 || offsets[1].integer() < offsets[0].integer())
        fail("the data_offsets of {} are not a beginning and an end", tensor.name);
    const Int begin = offsets[0].integer(), end = offsets[1].integer();
    if (end > std::ssize(data))
        fail("this file is truncated: {} ends at byte {} of the data, which has {}", tensor.name, end,
             data.size());
    if (const auto known = element_bytes.find(tensor.type); known != element_bytes.end()) {
        if (product({product(tensor.sizes), known->second}) != end - begin)
            fail("{} has {} bytes, which does not fit its type and shape", tensor.name, end - begin);
        tensor.bytes = data.substr(begin, end - begin);
    }
    return tensor;
}

void read_tensors(std::string_view bytes, TensorStore &tensors)
{
    constexpr size_t start = sizeof(uint64_t);
    if (bytes.size() <= start || bytes[start] != '{')
        fail_as_wrong_kind(bytes, "safetensors");
    const uint64_t length = from_bytes<uint64_t>(bytes.substr(0, start)).front();
    if (length > static_cast<uint64_t>(limits::json_bytes))
        fail("its header claims {} bytes, which is past the limit of {} MiB", length,
             limits::json_bytes / mib);
    if (length > bytes.size() - start)
        fail("this file is truncated: it ends inside its header of {} bytes", length);
    const Json header = parse_json(bytes.substr(start, length));
    const std::string_view data = bytes.substr(start + length);
    size_t claimed = 0;
    for (const Json &entry : header.members()) {
        if (entry.name == "__metadata__")
            continue;
        StoredTensor tensor = read_tensor(entry, data);
        claimed += tensor.bytes.size();
        if (claimed > data.size())
            fail("this file is damaged: its tensors overlap");
        tensors.add(std::move(tensor));
    }
}

TensorStore read_files(const std::set<fs::path> &files)
{
    TensorStore tensors;
    for (const fs::path &file : files) {
        const std::string_view bytes = tensors.map(file);
        in_file(file, [&] { read_tensors(bytes, tensors); });
    }
    return tensors;
}

std::set<fs::path> files_ending(const fs::path &folder, std::string_view ending)
{
    std::set<fs::path> paths;
    for (const fs::path &path : fs::directory_iterator(folder))
        if (path.string().ends_with(ending) && !path.filename().string().starts_with('.'))
            paths.insert(path);
    return paths;
}

TensorStore read_indexed(const fs::path &index_path)
{
    const Json index = read_json(index_path);
    std::set<fs::path> shards;
    in_file(index_path, [&] {
        for (const Json &entry : index.at("weight_map").members()) {
            const std::string &file = entry.string();
            if (file.contains('/') || printable(file) != file)
                fail("the shard {} is not the name of a file in this folder", in_quotes(file));
            shards.insert(index_path.parent_path() / file);
        }
    });
    TensorStore tensors = read_files(shards);
    for (const Json &entry : index.at("weight_map").members())
        if (tensors.find(entry.name) == nullptr)
            fail("{} names the tensor {}, which no shard has", printable(index_path.string()),
                 in_quotes(entry.name));
    return tensors;
}

/// 3 for model-00001-of-00003.safetensors, and 1 for a name of another form.
size_t shard_count(const fs::path &file)
{
    const std::string stem = file.stem().string();
    const std::vector<std::string_view> words = split(stem, '-');
    const bool numbered = words.size() > 3 && words.end()[-2] == "of" && whole_number(words.end()[-3]);
    return numbered ? whole_number(words.back()).value_or(1) : 1;
}

TensorStore read_folder(const fs::path &folder)
{
    const std::string name = printable(folder.string());
    const std::set<fs::path> indexes = files_ending(folder, ".safetensors.index.json");
    if (indexes.size() > 1)
        fail("{} has {} safetensors indexes; keep one", name, indexes.size());
    if (indexes.size() == 1)
        return read_indexed(*indexes.begin());
    const std::set<fs::path> files = files_ending(folder, ".safetensors");
    if (files.empty())
        fail("{} has no .safetensors file; name a GGUF file itself, and convert PyTorch's .bin or .pt first",
             name);
    for (const fs::path &file : files)
        if (shard_count(file) > files.size())
            fail("{} has only {} of {} shards", name, files.size(), shard_count(file));
    return read_files(files);
}

} // namespace

fs::path folder_of(const fs::path &path)
{
    if (fs::is_directory(path))
        return path;
    return path.has_parent_path() ? path.parent_path() : ".";
}

TensorStore read_safetensors(const fs::path &path)
{
    // A shard is never read alone, for a layer's bias may be in the next.
    return fs::is_directory(path) || shard_count(path) > 1 ? read_folder(folder_of(path))
                                                           : read_files({path});
}

} // namespace ingot
