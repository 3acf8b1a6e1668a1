#include "checkpoint/tensors.h"

#include "checkpoint/bounds.h"
#include "graph/limits.h"
#include "support/bytes.h"
#include "support/text.h"

#include <fmt/ranges.h>

namespace ingot {

const StoredTensor &StoredTensor::expect(std::string_view wanted_type,
                                         const std::vector<Int> &wanted_sizes) const
{
    if (type != wanted_type || sizes != wanted_sizes)
        fail("{} is {} [{}], but should be {} [{}]", name, type, fmt::join(sizes, ", "), wanted_type,
             fmt::join(wanted_sizes, ", "));
    return *this;
}

const StoredTensor &StoredTensor::expect_matrix() const
{
    if (sizes.size() != 2 || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > limits::integer)
        fail("{} is [{}], but should be a matrix with sides from 1 to 2^31 - 1", name,
             fmt::join(sizes, ", "));
    return *this;
}

const StoredTensor &StoredTensor::expect_floats(const std::vector<Int> &wanted_sizes) const
{
    return expect(type == "F16" || type == "BF16" ? type : "F32", wanted_sizes);
}

std::string StoredTensor::float32() const
{
    if (type == "F32")
        return std::string(bytes);
    return to_bytes(type == "F16" ? halves_to_floats(bytes) : bfloats_to_floats(bytes));
}

std::string_view TensorStore::map(const std::filesystem::path &path)
{
    if (std::ssize(files_) == limits::checkpoint_files)
        fail("{} is past the limit of {} files", printable(path.string()), limits::checkpoint_files);
    return files_.emplace_back(path).bytes();
}

void TensorStore::add(StoredTensor tensor)
{
    if (size() == limits::checkpoint_tensors)
        fail("there are more tensors than the limit of {}", limits::checkpoint_tensors);
    const std::string name = tensor.name;
    if (!tensors_.emplace(name, std::move(tensor)).second)
        fail("there is a second tensor named {}", name);
}

const StoredTensor *TensorStore::find(const std::string &name) const
{
    const auto found = tensors_.find(name);
    return found == tensors_.end() ? nullptr : &found->second;
}

const StoredTensor &TensorStore::at(const std::string &name) const
{
    const StoredTensor *tensor = find(name);
    if (tensor == nullptr)
        fail("the tensor {} is missing", name);
    return *tensor;
}

std::vector<std::string> TensorStore::names_from(const std::string &prefix) const
{
    std::vector<std::string> names;
    for (auto it = tensors_.lower_bound(prefix); it != tensors_.end() && it->first.starts_with(prefix); ++it)
        names.push_back(it->first);
    return names;
}

void TensorStore::expect_only(const std::string &prefix, const std::vector<std::string> &known) const
{
    for (auto it = tensors_.lower_bound(prefix); it != tensors_.end() && it->first.starts_with(prefix); ++it)
        if (!std::ranges::contains(known, it->first.substr(prefix.size())))
            fail("ingot does not know what the tensor {} does", it->first);
}

std::string tensor_name(std::string_view name)
{
    if (name.empty() || std::ssize(name) > limits::tensor_name_bytes || printable(name) != name)
        fail("the tensor name {} is empty, is longer than {} bytes or has control characters",
             in_quotes(name), limits::tensor_name_bytes);
    return std::string(name);
}

} // namespace ingot
