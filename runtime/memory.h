/* Where a Net or an Engine gets its memory. */
#pragma once

#include "runtime/base.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

enum { BLOCK_ALIGNMENT = 2 * CACHE_LINE, SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20, LARGE_BLOCK = HUGE_PAGE / 2 };

#if defined(INGOT_NO_HEAP)

HELPER void *allocate_aligned(uint64_t bytes) { return (void)bytes, NULL; }
HELPER void release_aligned(void *memory) { (void)memory; }

#else

/* Returns null if there is no memory. Large blocks ask for huge pages, which take one TLB entry
 * for 2 MiB and let the hardware prefetcher run on past 4 KiB boundaries. */
static void *allocate_aligned(uint64_t bytes)
{
    const size_t alignment = bytes >= LARGE_BLOCK ? HUGE_PAGE : BLOCK_ALIGNMENT;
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

/* Inlined, it makes GCC warn of freeing the caller's memory, on a path that cannot be taken. */
static NO_INLINE void release_aligned(void *memory) { free(memory); }

#endif

/* What is left of the caller's memory, or else the heap if that was not `given`. */
typedef struct {
    char *next;
    size_t bytes;
    int given;
} supply;

/* Returns null if there is not enough. */
static void *supply_take(supply *from, uint64_t bytes)
{
    if (!from->given)
        return allocate_aligned(bytes);
    const size_t padding = (0 - (uintptr_t)from->next) % BLOCK_ALIGNMENT;

    if (!from->next || padding + bytes > from->bytes)
        return NULL;
    from->next += padding + bytes;
    from->bytes -= padding + (size_t)bytes;
    return from->next - bytes;
}

static void supply_return(supply to, void *block)
{
    if (!to.given)
        release_aligned(block);
}

/* Kernels prefetch past the end of their data. Where that page is absent, each request walks the page tables, and a small
 * network can take ten times as long. Reading maps a page, and on Linux takes no memory. Large blocks are left alone,
 * as a huge page that is read before it is written may be split. */
static void map_pages(const void *block, uint64_t bytes)
{
    const volatile char *first = block;

    if (bytes == 0 || bytes >= LARGE_BLOCK)
        return;
    for (size_t i = 0; i < bytes; i += SMALL_PAGE)
        (void)first[i];
    (void)first[bytes - 1];
}
