/* Gives a parameter file an address: by mapping it where the system can, and else by reading it. */
#pragma once

#include "runtime/base.h"

#include <errno.h>
#include <sys/stat.h>

#if defined(__unix__) || defined(__APPLE__)

#include <sys/mman.h>

static void *contents_open(FILE *file, size_t bytes)
{
    void *contents = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    return contents == MAP_FAILED ? NULL : contents;
}

static void contents_close(void *contents, size_t bytes)
{
    if (contents)
        munmap(contents, bytes);
}

#else

static void *contents_open(FILE *file, size_t bytes)
{
    void *contents = malloc(bytes);

    if (!contents || fread(contents, 1, bytes, file) == bytes)
        return contents;
    free(contents);
    return NULL;
}

static void contents_close(void *contents, size_t bytes) { (void)bytes, free(contents); }

#endif

enum { FILE_CAUSE_BYTES = 1400 };

/* Returns null and sets `contents`, which is for contents_close(), or else returns the cause of failure
 * in `buffer`, which has FILE_CAUSE_BYTES. */
static const char *params_open(void **contents, const char *path, uint64_t bytes, char *buffer)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    const int opened = file && fstat(fileno(file), &status) == 0;

    buffer[0] = 0;
    if (opened && !S_ISREG(status.st_mode))
        snprintf(buffer, FILE_CAUSE_BYTES, "%.1024s is not a regular file", path);
    else if (opened && (uint64_t)status.st_size != bytes)
        snprintf(buffer, FILE_CAUSE_BYTES,
                 "%.1024s has %lld bytes, but this network's parameters take %lld; %s", path,
                 (long long)status.st_size, (long long)bytes,
                 (uint64_t)status.st_size < bytes ? "the file is cut short, or belongs to another graph"
                                                  : "the file belongs to another graph, or is not a .params file");
    else if (!opened || (bytes > 0 && !(*contents = contents_open(file, (size_t)bytes))))
        snprintf(buffer, FILE_CAUSE_BYTES, "cannot read %.1024s: %.200s", path, strerror(errno));
    if (file)
        fclose(file);
    return buffer[0] ? buffer : NULL;
}
