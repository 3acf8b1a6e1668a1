#include "support/files.h"

#include "support/error.h"
#include "support/text.h"

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <unistd.h>

namespace ingot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(std::string_view verb, const fs::path &path, int code)
{
    fail("cannot {} {}: {}", verb, printable(path.string()), std::strerror(code));
}

/// Temporary files that go when it does. Signals wait until then, so none is left behind.
class Drafts {
public:
    Drafts()
    {
        sigset_t ending;
        sigemptyset(&ending);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
            sigaddset(&ending, signal);
        sigprocmask(SIG_BLOCK, &ending, &previous_);
        std::signal(SIGXFSZ, SIG_IGN);
    }
    Drafts(const Drafts &) = delete;
    Drafts &operator=(const Drafts &) = delete;

    ~Drafts()
    {
        for (const fs::path &path : paths)
            unlink(path.c_str());
        sigprocmask(SIG_SETMASK, &previous_, nullptr);
    }

    std::vector<fs::path> paths;

private:
    sigset_t previous_{};
};

} // namespace

std::string read_file(const fs::path &path, Int most_bytes)
{
    std::ifstream file;
    if (path != "-")
        file.open(path, std::ios::binary);
    std::istream &stream = path == "-" ? std::cin : file;
    std::string contents;
    std::array<char, 64 * kib> buffer{};
    while (stream) {
        stream.read(buffer.data(), buffer.size());
        contents.append(buffer.data(), stream.gcount());
        if (std::ssize(contents) > most_bytes)
            fail("{} is larger than the limit of {} MiB", printable(path.string()), most_bytes / mib);
    }
    if (!stream.eof())
        fail_on("read", path, errno);
    return contents;
}

void write_files(const fs::path &folder, const std::vector<OutputFile> &files)
{
    std::error_code error;
    fs::create_directories(folder, error);
    if (error)
        fail_on("create", folder, error.value());
    const auto write = [&](const OutputFile &file, const fs::path &path) {
        std::ofstream stream(path, std::ios::binary);
        stream << file.contents;
        stream.close();
        if (!stream)
            fail_on("write", folder / file.name, errno);
    };
    // A link keeps pointing at its file, and a pipe or a device is written where it is.
    std::vector<std::pair<const OutputFile *, fs::path>> replaced;
    for (const OutputFile &file : files)
        if (const fs::path path = folder / file.name; !fs::exists(path, error))
            replaced.emplace_back(&file, path);
        else if (fs::is_regular_file(path))
            replaced.emplace_back(&file, fs::canonical(path));
        else
            write(file, path);
    Drafts drafts;
    for (const auto &[file, path] : replaced) {
        drafts.paths.push_back(path.parent_path() /
                               fmt::format(".ingot-{}-{}", getpid(), drafts.paths.size()));
        write(*file, drafts.paths.back());
    }
    for (size_t i = 0; i < replaced.size(); i++) {
        fs::rename(drafts.paths[i], replaced[i].second, error);
        if (error)
            fail_on("write", replaced[i].second, error.value());
    }
}

void write_file(const fs::path &path, std::string contents)
{
    std::vector<OutputFile> files;
    files.push_back({path.filename(), std::move(contents)});
    write_files(path.has_parent_path() ? path.parent_path() : ".", files);
}

void fail_in(const std::filesystem::path &path, const UserError &error)
{
    fail("{}: {}", printable(path.string()), error.what());
}

} // namespace ingot
