/* What all emitted code stands on: the C library, compiler hints and index arithmetic. */
#pragma once

#include <float.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__)
#define MAYBE_UNUSED __attribute__((unused))
#define NO_INLINE __attribute__((noinline))
#define PREFETCH(address) __builtin_prefetch((const void *)(address), 0, 3)
#define PREFETCH_L2(address) __builtin_prefetch((const void *)(address), 0, 2)
#define PREFETCH_TO_WRITE(address) __builtin_prefetch((const void *)(address), 1, 2)
/* Hides an integer's or a pointer's value, so that the compiler cannot fill the stack with its later ones. */
#define OPAQUE(x) __asm__("" : "+r"(x))
#else
#define MAYBE_UNUSED
#define NO_INLINE
#define PREFETCH(address) (void)(address)
#define PREFETCH_L2(address) (void)(address)
#define PREFETCH_TO_WRITE(address) (void)(address)
#define OPAQUE(x) (void)(x)
#endif

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(undefined_behavior_sanitizer)
#define SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#endif

/* UNROLL marks a loop whose bounds are constant once it is inlined; ROLLED one that must stay a
 * loop. Without UNROLL, GCC keeps a register tile in memory. Nothing is forced in an unoptimized
 * build, where each inlined copy takes its own stack, or a sanitized one, which would take minutes. */
#if !defined(__GNUC__) || !defined(__OPTIMIZE__) || defined(SANITIZED)
#define ALWAYS_INLINE
#define UNROLL
#define ROLLED
#elif defined(__clang__)
#define ALWAYS_INLINE __attribute__((always_inline))
/* Any other wording lets Clang unroll a loop in part before its bounds are known, and the tile stays in memory. */
#define UNROLL _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define ALWAYS_INLINE __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#define ROLLED _Pragma("GCC unroll 1")
#endif

/* SETTLE(x) has x computed here and in a register. A compiler would otherwise put off a long chain of
 * integer sums until its end, and keep all their operands on the stack until then. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && defined(__x86_64__)
#define SETTLE(x) __asm__ volatile("" : "+v"(x))
#elif defined(__GNUC__) && defined(__OPTIMIZE__) && defined(__aarch64__)
#define SETTLE(x) __asm__ volatile("" : "+w"(x))
#else
#define SETTLE(x) (void)(x)
#endif

/* IN_MEMORY(x) keeps x out of the registers. */
#if defined(__GNUC__)
#define IN_MEMORY(x) __asm__("" : "+m"(x))
#else
#define IN_MEMORY(x) (void)(x)
#endif

/* SETTLE, for kernels in which Clang does better without it on x86. */
#if defined(__clang__) && defined(__x86_64__)
#define IN_ORDER(x) (void)(x)
#else
#define IN_ORDER SETTLE
#endif

/* SETTLE, for sums of products. After that one, Clang would load the same inputs again for the next sum. */
#if defined(__clang__) && defined(__OPTIMIZE__) && defined(__x86_64__)
#define SETTLE_SUMS(x) __asm__("" : "+v"(x))
#else
#define SETTLE_SUMS SETTLE
#endif

/* HELPER is for scalar code. INLINE and KERNEL may use the instructions that the vector header
 * names in TARGET: the first is specialized by its constant arguments, the second compiled once. */
#define HELPER static inline ALWAYS_INLINE MAYBE_UNUSED
#define INLINE HELPER TARGET
#define KERNEL static NO_INLINE MAYBE_UNUSED TARGET

enum { CACHE_LINE = 64 };

HELPER ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
HELPER ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
HELPER ptrdiff_t ceil_div(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }
HELPER ptrdiff_t round_up(ptrdiff_t a, ptrdiff_t b) { return ceil_div(a, b) * b; }

typedef struct {
    ptrdiff_t begin, end;
} range;

HELPER ptrdiff_t length_of(range r) { return r.end - r.begin; }

/* One of `parts` consecutive pieces of [0, total), whose lengths differ by at most one. */
HELPER range part_of(ptrdiff_t total, ptrdiff_t part, ptrdiff_t parts)
{
    range piece = {0, total};

    if (parts > 1) { /* tiny layers would feel the divisions */
        piece.begin = (ptrdiff_t)((int64_t)total * part / parts);
        piece.end = (ptrdiff_t)((int64_t)total * (part + 1) / parts);
    }
    return piece;
}

/* Where things are numbered on through rows of `length`: those of `things` that lie in one row, counted from its start. */
HELPER range range_within(range things, ptrdiff_t row, ptrdiff_t length)
{
    const range within = {greater(things.begin - row * length, 0), lesser(things.end - row * length, length)};
    return within;
}
