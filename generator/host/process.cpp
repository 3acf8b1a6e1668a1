#include "host/process.h"

#include "support/error.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/text.h"

#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

namespace ingot {

TemporaryFolder::TemporaryFolder(const std::filesystem::path &parent)
{
    std::string name = parent / "ingot-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        fail("cannot create a folder in {}: {}", printable(parent.string()), std::strerror(errno));
    path = name;
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

std::string TemporaryFolder::write(const std::string &name, const std::string &contents) const
{
    write_files(path, {{name, contents}});
    return *this / name;
}

Finished run(const std::vector<std::string> &command, const std::string &input)
{
    const TemporaryFolder folder;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, folder.write("in", input).c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, folder.write("out", "").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, 2, folder.write("err", "").c_str(), O_WRONLY, 0);
    std::vector<char *> arguments;
    for (const std::string &word : command)
        arguments.push_back(const_cast<char *>(word.c_str()));
    arguments.push_back(nullptr);

    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        fail("cannot start {}: {}", in_quotes(command[0]), std::strerror(error));
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            std::string(MappedFile(folder / "out").bytes()), std::string(MappedFile(folder / "err").bytes())};
}

} // namespace ingot
