#include "host/built_code.h"

#include "host/process.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr auto longest_unused = std::chrono::days(30);

std::string environment(const char *name)
{
    const char *value = std::getenv(name);
    return value == nullptr ? "" : value;
}

/// Code from here gets run, so nobody else may be able to write to it.
fs::path cache_folder()
{
    const std::string cache = environment("XDG_CACHE_HOME"), home = environment("HOME");
    fs::path folder = cache.starts_with('/') ? fs::path(cache) / "ingot"
                      : home.starts_with('/')
                          ? fs::path(home) / ".cache/ingot"
                          : fs::temp_directory_path() / fmt::format("ingot-cache-{}", geteuid());
    fs::create_directories(folder.parent_path());
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        fail(
            "the cache {} must be a folder that you own and that only you can write; remove it, or set XDG_CACHE_HOME",
            printable(folder.string()));
    return folder;
}

void remove_unused(const fs::path &cache)
{
    std::error_code ignored;
    for (const fs::directory_entry &entry : fs::directory_iterator(cache, ignored))
        if (const auto used = entry.last_write_time(ignored);
            !ignored && used < fs::file_time_type::clock::now() - longest_unused)
            fs::remove_all(entry.path(), ignored);
}

std::shared_ptr<void> load(const fs::path &library)
{
    void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    return handle == nullptr ? nullptr : std::shared_ptr<void>(handle, dlclose);
}

} // namespace

BuiltCode::BuiltCode(const std::vector<OutputFile> &files)
{
    const std::string compiler = environment("CC");
    std::vector<std::string> command;
    for (const std::string_view word : split(compiler, ' '))
        if (!word.empty())
            command.emplace_back(word);
    if (command.empty())
        command = {"cc"};
    command.insert(command.end(), {"-O2", "-fPIC", "-shared", "-pthread"});

    // An entry keeps all that went into it, so that equal hashes alone prove nothing.
    std::string recipe = fmt::format("{}\n", fmt::join(command, " "));
    for (const OutputFile &file : files)
        recipe += file.name + "\n" + file.contents;
    const fs::path cache = cache_folder();
    const fs::path entry = cache / fmt::format("{:016x}", std::hash<std::string>()(recipe));
    std::error_code ignored;
    if (fs::exists(entry / "recipe") && MappedFile(entry / "recipe").bytes() == recipe) {
        fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
        library_ = load(entry / "code.so");
        if (library_)
            return;
        fs::remove_all(entry, ignored);
    }

    remove_unused(cache);
    const TemporaryFolder sources(cache), built(cache);
    write_files(sources.path, files);
    command.insert(command.end(), {sources / files.front().name, "-o", built / "code.so", "-lm"});
    if (const Finished finished = run(command); finished.status != 0)
        fail("{} could not build the code:\n{}", printable(command[0]), finished.err.substr(0, 4000));
    library_ = load(built / "code.so");
    if (!library_)
        fail("cannot load the built code: {}", dlerror());
    // An entry appears whole or not at all. If another run is first, its entry serves as well.
    built.write("recipe", recipe);
    fs::rename(built.path, entry, ignored);
}

void *BuiltCode::symbol(const std::string &name) const
{
    void *address = dlsym(library_.get(), name.c_str());
    ensure(address != nullptr, "run: the built code lacks a function");
    return address;
}

} // namespace ingot
