#pragma once

#include "support/error.h"
#include "support/mapped_file.h"
#include "support/numbers.h"

#include <map>

namespace ingot {

/// A tensor in a mapped file. Its name has no control characters.
struct StoredTensor {
    std::string name;
    std::string type;       ///< as safetensors or GGUF spells it
    std::vector<Int> sizes; ///< slowest axis first
    std::string_view bytes; ///< empty if the type is unknown

    /// Each fails with what the tensor is instead.
    const StoredTensor &expect(std::string_view wanted_type, const std::vector<Int> &wanted_sizes) const;
    const StoredTensor &expect_floats(const std::vector<Int> &wanted_sizes) const;
    const StoredTensor &expect_matrix() const;

    /// The values of an F32, F16 or BF16 tensor, as the bytes of floats.
    std::string float32() const;
};

/// The tensors of all the files of a checkpoint.
class TensorStore {
public:
    /// The bytes stay valid as long as this object.
    std::string_view map(const std::filesystem::path &path);

    void add(StoredTensor tensor);

    const StoredTensor *find(const std::string &name) const;
    const StoredTensor &at(const std::string &name) const;
    std::vector<std::string> names_from(const std::string &prefix) const;

    /// Fails if some tensor is `prefix` and then none of `known`, for ignoring it could change the result.
    void expect_only(const std::string &prefix, const std::vector<std::string> &known) const;

    Int size() const { return std::ssize(tensors_); }

private:
    std::vector<MappedFile> files_;
    std::map<std::string, StoredTensor> tensors_;
};

/// Fails unless `name` is fit to be a tensor's.
std::string tensor_name(std::string_view name);

} // namespace ingot
