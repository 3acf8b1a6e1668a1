#include "support/mapped_file.h"

#include "support/error.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace ingot {

MappedFile::MappedFile(const std::filesystem::path &path)
{
    std::error_code error;
    const size_t size = std::filesystem::file_size(path, error);
    if (!error && size > 0) {
        const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        void *address = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
        if (address == MAP_FAILED)
            error.assign(errno, std::generic_category());
        else
            data_ = {static_cast<const char *>(address),
                     [address, size](const char *) { munmap(address, size); }};
        close(file);
    }
    if (error)
        fail("cannot read {}: {}", printable(path.string()),
             error == std::errc::not_supported ? "it is not a regular file" : error.message());
    size_ = size;
}

} // namespace ingot
