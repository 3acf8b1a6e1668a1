#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace ingot {

/// A file's bytes, which cost memory only where they are read. Copies share the mapping.
class MappedFile {
public:
    explicit MappedFile(const std::filesystem::path &path);

    std::string_view bytes() const { return {data_.get(), size_}; }

private:
    std::shared_ptr<const char> data_;
    size_t size_ = 0;
};

} // namespace ingot
