#pragma once

#include "support/files.h"

#include <memory>

namespace ingot {

/// C code that the system's compiler, $CC or cc, has built, loaded into this process.
class BuiltCode {
public:
    /// Builds the first file, which may include the others, unless the user's cache has the result.
    explicit BuiltCode(const std::vector<OutputFile> &files);

    template <class Function>
    Function *function(const std::string &name) const
    {
        return reinterpret_cast<Function *>(symbol(name));
    }

private:
    void *symbol(const std::string &name) const;

    std::shared_ptr<void> library_;
};

} // namespace ingot
