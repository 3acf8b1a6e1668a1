/* Large aligned allocations, and the error strings that the API returns. */
#pragma once

#include "runtime/base.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

enum { HUGE_PAGE = 2 << 20 };

/* Returns memory for free(), or null. Large blocks ask for huge pages, which take one TLB entry
 * for 2 MiB and let the hardware prefetcher run on past 4 KiB boundaries. */
static void *allocate_aligned(uint64_t bytes)
{
    const size_t alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : 2 * CACHE_LINE;
    void *memory = NULL;

    if (bytes > (uint64_t)PTRDIFF_MAX - alignment)
        return NULL;
    bytes = (bytes / alignment + (bytes % alignment != 0 || bytes == 0)) * alignment;
    if (posix_memalign(&memory, alignment, (size_t)bytes) != 0)
        return NULL;
#if defined(MADV_HUGEPAGE)
    if (alignment == HUGE_PAGE)
        (void)madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

/* Returns "function: cause" for the caller to free. Null would mean success and no other pointer
 * may be freed, so a process that cannot find these few bytes even after our clean-up ends. */
static char *error_message(const char *function, const char *cause)
{
    const size_t size = strlen(function) + strlen(cause) + 3;
    char *message = malloc(size);

    if (!message)
        abort();
    snprintf(message, size, "%s: %s", function, cause);
    return message;
}
